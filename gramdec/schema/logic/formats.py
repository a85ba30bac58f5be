"""The formats that are enforced, as patterns written from their RFCs. Others are annotations."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Format:
    """Strings that match `narrow` are valid; those that fail `wide` (if there is one) are not."""

    narrow: str
    wide: str | None
    longest: int | None = None


def _exact(pattern: str) -> Format:
    return Format(pattern, pattern)


_HEX = "[0-9a-fA-F]"

# RFC 3339. Python and most databases have no year 0; a leap second must fall at 23:59 UTC.
_FOURTH = "(?:0[48]|[2468][048]|[13579][26])"
_MONTH_DAY = (
    "(?:(?:0[1-9]|1[0-2])-(?:0[1-9]|1[0-9]|2[0-8])"
    "|(?:0[13-9]|1[0-2])-(?:29|30)|(?:0[13578]|1[02])-31)"
)
_YEAR = "(?:[1-9][0-9][0-9][0-9]|0[1-9][0-9][0-9]|00[1-9][0-9]|000[1-9])"
_DATE = f"(?:{_YEAR}-{_MONTH_DAY}|(?:[0-9][0-9]{_FOURTH}|{_FOURTH}00)-02-29)"
_WIDE_DATE = f"(?:{_DATE}|0000-(?:{_MONTH_DAY}|02-29))"
_CLOCK = "(?:[01][0-9]|2[0-3]):[0-5][0-9]"
_ZONE = f"(?:[Zz]|[+-]{_CLOCK})"
_FRACTION = r"(?:\.[0-9]{1,64})?"
_TIME = f"(?:{_CLOCK}:[0-5][0-9]{_FRACTION}{_ZONE}|23:59:60{_FRACTION}(?:[Zz]|[+-]00:00))"
_WIDE_TIME = rf"{_CLOCK}:(?:[0-5][0-9]|60)(?:\.[0-9]+)?{_ZONE}"
_SPAN_TIME = r"T(?:\d+H(?:\d+M(?:\d+S)?)?|\d+M(?:\d+S)?|\d+S)"
_SPAN_DATE = r"(?:\d+Y(?:\d+M(?:\d+D)?)?|\d+M(?:\d+D)?|\d+D)"
_DURATION = rf"P(?:{_SPAN_DATE}(?:{_SPAN_TIME})?|{_SPAN_TIME}|\d+W)"
_WIDE_DURATION = r"P(?:\d+W|(?:\d+Y)?(?:\d+M)?(?:\d+D)?(?:T(?:\d+H)?(?:\d+M)?(?:\d+S)?)?)"

# RFC 3986, section 3.2.2.
_OCTET = "(?:25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])"
_IPV4 = rf"(?:{_OCTET}\.){{3}}{_OCTET}"
_GROUP = f"{_HEX}{{1,4}}"
_LAST_32 = f"(?:{_GROUP}:{_GROUP}|{_IPV4})"
_TAILS = [*(f"(?:{_GROUP}:){{{n}}}{_LAST_32}" for n in range(5, -1, -1)), _GROUP, ""]
_HEADS = ["", *(f"(?:(?:{_GROUP}:){{0,{n}}}{_GROUP})?" for n in range(7))]
_SHORTENED = "|".join(f"{head}::{tail}" for head, tail in zip(_HEADS, _TAILS, strict=True))
_IPV6 = f"(?:(?:{_GROUP}:){{6}}{_LAST_32}|{_SHORTENED})"

# RFC 1123. A label with `--` as its third and fourth characters would have to be valid Punycode.
_ALNUM, _INNER = "[A-Za-z0-9]", "[A-Za-z0-9-]"
_WIDE_LABEL = f"{_ALNUM}(?:{_INNER}{{0,61}}{_ALNUM})?"
_LABEL = (
    f"{_ALNUM}(?:{_INNER}{{0,2}}{_ALNUM}"
    f"|{_INNER}(?:{_ALNUM}{_INNER}|-{_ALNUM}){_INNER}{{0,58}}{_ALNUM})?"
)
_HOSTNAME = rf"{_LABEL}(?:\.{_LABEL})*"

# RFC 5321, section 4.1.2.
_ATOM = "[A-Za-z0-9!#$%&'*+/=?^_`{|}~-]+"
_LOCAL_PART = rf'(?:{_ATOM}(?:\.{_ATOM})*|"(?:[ !#-\[\]-~]|\\[ -~])*")'
_DOMAIN_LABEL = f"{_ALNUM}(?:{_INNER}*{_ALNUM})?"
_ADDRESS = rf"\[(?:{_IPV4}|IPv6:{_IPV6})\]"
_EMAIL = f"{_LOCAL_PART}@(?:{_HOSTNAME}|{_ADDRESS})"
_WIDE_EMAIL = rf"{_LOCAL_PART}@(?:{_DOMAIN_LABEL}(?:\.{_DOMAIN_LABEL})*|\[[!-Z^-~]+\])"

# RFC 3987, section 2.2.
_PLANES = "".join(rf"\u{{{plane:x}0000}}-\u{{{plane:x}fffd}}" for plane in range(1, 14))
_UNICODE = rf"\u00a0-\ud7ff\uf900-\ufdcf\ufdf0-\uffef{_PLANES}\u{{e1000}}-\u{{efffd}}"
_PRIVATE = r"\ue000-\uf8ff\u{f0000}-\u{ffffd}\u{100000}-\u{10fffd}"
_PERCENT = f"%{_HEX}{_HEX}"


def _uri(letters: str, private: str, relative: bool) -> Format:
    def one(more: str) -> str:
        return f"(?:[A-Za-z0-9._~!$&'()*+,;={letters}{more}-]|{_PERCENT})"

    future = rf"[vV]{_HEX}+\.[A-Za-z0-9._~!$&'()*+,;=:-]+"
    authority = rf"//(?:{one(':')}*@)?(?:\[(?:{_IPV6}|{future})\]|{one('')}*)(?::[0-9]*)?"
    segments = f"(?:/{one(':@/')}*)?"
    rooted = f"{authority}{segments}|/(?:{one(':@')}{one(':@/')}*)?"
    start = f"[A-Za-z][A-Za-z0-9+.-]*:(?:{rooted}|{one(':@')}{one(':@/')}*|)"
    if relative:
        start += f"|{rooted}|{one('@')}+{segments}|"
    return _exact(rf"(?:{start})(?:\?{one(':@/?' + private)}*)?(?:#{one(':@/?')}*)?")


# RFC 6570.
_NAME_CHAR = f"(?:[A-Za-z0-9_]|{_PERCENT})"
_VARIABLE = rf"{_NAME_CHAR}(?:\.?{_NAME_CHAR})*(?::[1-9][0-9]{{0,3}}|\*)?"


def _template(more_literals: str, more_operators: str) -> str:
    literal = rf"[!#$&(-;=?-\[\]_a-z~{more_literals}{_UNICODE}{_PRIVATE}]|{_PERCENT}"
    return rf"(?:{literal}|\{{[+#./;?&{more_operators}]?{_VARIABLE}(?:,{_VARIABLE})*\}})*"


_POINTER = "(?:/(?:[^~/]|~[01])*)*"
_STEPS = "(?:0|[1-9][0-9]*)"


def _regex(depth: int) -> str:
    """Only what every engine reads alike, with groups nested at most `depth` deep."""
    escape = r"\\[dDwWsStnr^$\\.*+?()\[\]{}|/]"
    member = rf"(?:a-z|a-f|A-Z|A-F|0-9|1-9|[^\\\[\]^&~|-]|{escape})"
    atom = rf"[^\\^$*+?()\[\]{{}}|]|{escape}|\[\^?{member}+\]|\[\^?{member}*[^\\\[\]^&~|-]-\]"
    if depth:
        atom += rf"|\((?:\?:)?{_regex(depth - 1)}\)"
    bounds = r"\{(?:[0-9]{1,3},?|[01],[1-9][0-9]{0,2}|[2-9],[1-9][0-9]{1,2})\}"
    return rf"(?:(?:{atom})(?:(?:[*+?]|{bounds})\??)?|[|^$])*"


FORMATS = {
    "date": Format(_DATE, _WIDE_DATE),
    "time": Format(_TIME, _WIDE_TIME),
    "date-time": Format(f"{_DATE}[Tt]{_TIME}", f"{_WIDE_DATE}[Tt]{_WIDE_TIME}"),
    "duration": Format(_DURATION, _WIDE_DURATION),
    "email": Format(_EMAIL, _WIDE_EMAIL),
    "idn-email": Format(_EMAIL, None),
    "hostname": Format(_HOSTNAME, rf"{_WIDE_LABEL}(?:\.{_WIDE_LABEL})*\.?", longest=253),
    "idn-hostname": Format(_HOSTNAME, None, longest=253),
    "ipv4": _exact(_IPV4),
    "ipv6": _exact(_IPV6),
    "uri": _uri("", "", relative=False),
    "uri-reference": _uri("", "", relative=True),
    "iri": _uri(_UNICODE, _PRIVATE, relative=False),
    "iri-reference": _uri(_UNICODE, _PRIVATE, relative=True),
    "uri-template": Format(_template("", ""), _template("'", "=,!@|")),
    "uuid": _exact(f"{_HEX}{{8}}(?:-{_HEX}{{4}}){{3}}-{_HEX}{{12}}"),
    "json-pointer": _exact(_POINTER),
    "relative-json-pointer": Format(
        f"{_STEPS}(?:#|{_POINTER})", f"{_STEPS}(?:[+-][1-9][0-9]*)?(?:#|{_POINTER})"
    ),
    "regex": Format(_regex(2), None),
}
