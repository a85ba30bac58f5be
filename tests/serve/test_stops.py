from hypothesis import given
from hypothesis import strategies as st

from gramdec.serve.reply import Content
from gramdec.serve.stops import StopScanner

TEXT = st.text("abc", min_size=1, max_size=4)


@given(st.lists(TEXT, max_size=8), st.lists(TEXT, max_size=3))
def test_the_text_ends_at_the_first_stop_string_however_it_is_split(pieces, stops):
    scanner, sent = StopScanner(stops), []
    for piece in pieces:
        if not scanner.found:
            sent += scanner.add(Content(piece))
    text = expected = "".join(pieces)
    for end in reversed(range(len(text) + 1)):
        if ended := [stop for stop in stops if text[:end].endswith(stop)]:
            expected = text[: end - max(map(len, ended))]
    assert "".join(piece.text for piece in [*sent, *scanner.flush()]) == expected
