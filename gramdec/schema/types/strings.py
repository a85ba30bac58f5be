"""Schemas for the strings that Pydantic reads as addresses, URLs, encoded bytes and the like.

Each takes the usual spellings, and nothing that Pydantic refuses.
"""

import re
from collections.abc import Mapping
from typing import Any

from gramdec.schema.logic.formats import FORMATS

Schema = dict[str, Any]


def matching(pattern: str) -> Schema:
    """The pattern stands apart, so that one which the user gives does not replace it."""
    return {"type": "string", "allOf": [{"pattern": f"^(?:{pattern})$"}]}


def both(*schemas: Schema) -> Schema:
    return {"type": "string", "allOf": list(schemas)}


def pattern(text: str, flags: int) -> Schema:
    """Pydantic's `\\d` and `\\w` take in all of Unicode, and JSON Schema's only ASCII.

    That is the safe side unless they are negated. Then the characters in dispute are left out.
    """
    is_negated = bool(re.search(r"\[\^|\(\?<?!", text))
    ignores_case = flags & re.IGNORECASE and (text.isascii() or is_negated)
    generated: Schema = {"pattern": f"(?i){text}" if ignores_case else text}
    escaped = set(re.findall(r"\\(.)", text))
    if escaped & {"W", "b", "B"} or (is_negated and "w" in escaped):
        disputed = r"[\p{Alphabetic}\p{M}\p{N}\p{Pc}\u200c\u200d]"
    elif "D" in escaped or (is_negated and "d" in escaped):
        disputed = r"\p{Nd}"
    else:
        return generated
    return generated | {"not": {"pattern": rf"(?![\x00-\x7f]){disputed}"}}


def _any_of(texts: Any) -> str:
    return f"(?:{'|'.join(map(str, texts))})"


_HEX = "[0-9a-fA-F]"
_OCTET = "(?:25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])"
_IPV4, _IPV6 = (f"(?:{FORMATS[name].narrow})" for name in ("ipv4", "ipv6"))
_IPV4_INTERFACE = f"{_IPV4}(?:/{_any_of(range(33))})?"
_IPV6_INTERFACE = f"{_IPV6}(?:/{_any_of(range(129))})?"


def _ipv4_networks() -> str:
    """No bit may be set past the prefix."""
    networks = [_IPV4]
    for prefix in range(33):
        bits = (min(max(prefix - 8 * index, 0), 8) for index in range(4))
        octets = (_OCTET if n == 8 else _any_of(range(0, 256, 256 >> n)) for n in bits)
        networks.append(r"\.".join(octets) + f"/{prefix}")
    return _any_of(networks)


def _ipv6_networks() -> str:
    networks = [f"{_IPV6}(?:/128)?", f"::/{_any_of(range(129))}"]
    for before in range(7):
        lasts = [f"{_HEX}{{1,4}}::/{_any_of(range(16 * before + 16, 129))}"]
        for bits in range(1, 16):
            whole, part = divmod(bits, 4)
            digits = "".join(f"{digit:x}" for digit in range(0, 16, 16 >> part))
            lasts.append(f"{_HEX * whole}[{digits}]{'0' * (3 - whole)}::/{16 * before + bits}")
        networks.append(f"(?:{_HEX}{{1,4}}:){{{before}}}{_any_of(lasts)}")
    return _any_of(networks)


def uuid(version: int | None) -> Schema:
    if version is None:
        return {"type": "string", "format": "uuid"}
    return matching(
        f"{_HEX}{{8}}-{_HEX}{{4}}-{version}{_HEX}{{3}}-[89abAB]{_HEX}{{3}}-{_HEX}{{12}}"
    )


# Two hyphens in a row could begin Punycode, and a last label of digits would be an address.
_LABEL_REST = "(?:-?[A-Za-z0-9])*"
_DOMAIN = rf"(?:[A-Za-z0-9]{_LABEL_REST}\.)*[A-Za-z]{_LABEL_REST}"
_HOST = rf"(?:{_DOMAIN}|{_IPV4}|\[{_IPV6}\])"
_PORT = "(?:[1-9][0-9]{0,3}|[1-5][0-9]{4}|6[0-4][0-9]{3}|65[0-4][0-9]{2}|655[0-2][0-9]|6553[0-5])"
_USER = f"(?:[A-Za-z0-9._~-]|%{_HEX}{_HEX})+"
_IN_PATH = f"(?:[A-Za-z0-9._~!$&'()*+,;=:@/-]|%{_HEX}{_HEX})"
_QUERY = rf"(?:\?(?:{_IN_PATH}|\?)*)?(?:#(?:{_IN_PATH}|\?)*)?"
_SCHEME = "[a-z][a-z0-9+.-]*"
_NEED_A_HOST = ("host_required", "default_host", "default_port", "default_path")


def url(constraints: Mapping[str, Any], has_many_hosts: bool) -> Schema:
    schemes = constraints.get("allowed_schemes")
    place = f"{_HOST}(?::{_PORT})?"
    places = f"{place}(?:,{place})*" if has_many_hosts else place
    spelled = (scheme.replace("+", "[+]").replace(".", "[.]") for scheme in schemes or ())
    start, path = _any_of(spelled) if schemes else _SCHEME, f"(?:/{_IN_PATH}*)?{_QUERY}"
    on_host = matching(f"{start}://(?:{_USER}(?::{_USER})?@)?{places}{path}")
    forms = [both(on_host, {"not": {"pattern": "^file:"}})]
    needs_host = has_many_hosts or any(map(constraints.get, _NEED_A_HOST))
    if not needs_host and "file" in (schemes or ["file"]):
        forms.append(matching(f"file:///{_IN_PATH}*{_QUERY}"))
    if not needs_host:
        without_host = matching(f"{start}:(?:///|[A-Za-z0-9+]){_IN_PATH}*{_QUERY}")
        forms.append(both(without_host, {"not": {"pattern": "^(?:https?|wss?|ftp|file):"}}))
    longest = constraints.get("max_length")
    return {"type": "string", "anyOf": forms} | ({"maxLength": longest} if longest else {})


def base64(last_digits: str, is_text: bool) -> str:
    """Text must decode as UTF-8, which is sure where the top bit of each byte is clear."""
    digits = f"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789{last_digits}"

    def clear(bits: int) -> str:
        kept = "".join(digit for value, digit in enumerate(digits) if not value & bits)
        return "[" + kept.replace("-", r"\-") + "]"

    first, second, third = (bit * is_text for bit in (32, 8, 2))
    start = clear(first) + clear(second)
    padded = f"{clear(first)}{clear(15)}==|{start}{clear(3)}="
    return f"(?:{start}{clear(third)}{clear(0)})*(?:{padded})?"


HEX_BYTES = f"(?:{_HEX}{_HEX})*"
ASCII = r"[\x00-\x7f]*"
_BLANK = r"[\s\x1c-\x1f\x85]"
STRIPPED = {"not": {"pattern": f"^{_BLANK}|{_BLANK}$"}}

_WHOLE = "(?:0|[1-9][0-9]{0,63})"
_UNSIGNED = rf"{_WHOLE}(?:\.[0-9]{{1,64}})?"
INTEGER = "0|-?[1-9][0-9]{0,63}"
DECIMAL = f"-?{_UNSIGNED}"
# With few enough digits that a double keeps it on its side of a bound.
SHORT_DECIMAL = r"-?(?:0|[1-9][0-9]{0,8})(?:\.[0-9]{1,6})?"
COMPLEX = f"{DECIMAL}(?:j|[+-]{_UNSIGNED}j)?"
BYTE_SIZE = f"{_UNSIGNED}(?: ?(?:[kKMGTPE]i?)?B)?"

_ATOM = "[A-Za-z0-9_%+'-]+"
_EMAIL_LABEL = "[A-Za-z0-9](?:-?[A-Za-z0-9]){0,30}"
_EMAIL = rf"{_ATOM}(?:\.{_ATOM})*@(?:{_EMAIL_LABEL}\.){{1,3}}[A-Za-z]{{2,24}}"
_RESERVED = ("arpa", "invalid", "local", "localhost", "onion", "test")
_RESERVED_END = _any_of("".join(f"[{c}{c.upper()}]" for c in name) for name in _RESERVED)


def of_format(name: str, is_text: bool) -> Schema | None:
    """For the formats that Pydantic makes up, or reads more strictly than their RFC."""
    match name:
        case "ipvanyaddress":
            return matching(f"{_IPV4}|{_IPV6}")
        case "ipv4interface" | "ipv6interface" | "ipvanyinterface":
            return _by_version(name, _IPV4_INTERFACE, _IPV6_INTERFACE)
        case "ipv4network" | "ipv6network" | "ipvanynetwork":
            return _by_version(name, _ipv4_networks(), _ipv6_networks())
        case "base64" | "base64url":
            return matching(base64("+/" if name == "base64" else "-_", is_text))
        case "fraction":
            return matching(f"{DECIMAL}|-?{_WHOLE}/[1-9][0-9]{{0,63}}")
        case "email" | "name-email":
            named = rf"|[A-Za-z]+(?: [A-Za-z]+){{0,5}} <{_EMAIL}>" * (name == "name-email")
            refused = {"pattern": rf"\.{_RESERVED_END}>?$|^[^@]{{65}}"}
            return both(matching(_EMAIL + named), {"not": refused}, {"maxLength": 254})
        case "zoneinfo":
            import zoneinfo

            return {"enum": sorted(zoneinfo.available_timezones())}
    return None


def _by_version(name: str, fourth: str, sixth: str) -> Schema:
    return matching({"4": fourth, "6": sixth}.get(name[3], f"{fourth}|{sixth}"))
