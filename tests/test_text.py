import pytest

from gramdec.text import decoded


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
def test_unicode_needs_no_name(encoding):
    assert decoded("a é\r\nb\r".encode(encoding)) == ("a é\nb\n", True)


def test_a_legacy_encoding_is_read_only_if_named():
    data = "a\r\ncafé ok".encode("cp1252")
    assert decoded(data) == ("a\ncaf", False)
    assert decoded(data, "cp1252") == ("a\ncafé ok", True)


def test_a_named_encoding_keeps_no_byte_order_mark():
    assert decoded("a".encode("utf-8-sig"), "utf-8") == ("a", True)
