import pytest
from hypothesis import given
from hypothesis import strategies as st

from escalations.lib.invisible import mark, unmark

# Unicode's Default_Ignorable_Code_Point property.
IGNORABLE = (
    "AD 34F 61C 115F-1160 17B4-17B5 180B-180F 200B-200F 202A-202E 2060-206F 3164 FE00-FE0F FEFF FFA0 FFF0-FFF8 "
    "1BCA0-1BCA3 1D173-1D17A E0000-E0FFF"
)
OTHERS = "0-8 B-1F 7F-A0 1680 2000-200A 2028-2029 202F 205F 2800 3000 D800 E000 FFF9-FFFC 10FFFF"


@pytest.mark.parametrize("span", [*IGNORABLE.split(), *OTHERS.split()])
def test_every_invisible_character_is_marked(span):
    first, _, last = span.partition("-")
    for code in range(int(first, 16), int(last or first, 16) + 1):
        assert mark(f"a{chr(code)}b") == f"a⟦U+{code:04X}⟧b"


@pytest.mark.parametrize(
    "text",
    [
        "Größe\tнет\n削除 שלום مرحبا",
        "می\u200cخواهم",
        "क्\u200dष",
        "❤\ufe0f 1\ufe0f\u20e3 👩🏽\u200d💻 🏳\ufe0f\u200d🌈 🇳🇴 \U0001fa77",
    ],
)
def test_ordinary_text_and_emoji_stay_readable(text):
    assert mark(text) == text


@pytest.mark.parametrize(
    "text", ["❤\ufe0f\ufe0f", "😀\u200d", "😀\u200da", "1\ufe0f", "د\u200cب", "ب\u200c", "😀\ufe01"]
)
def test_a_joiner_or_selector_that_shapes_nothing_is_marked(text):
    assert mark(text).count("⟦U+") == 1


def test_text_that_imitates_a_marker_is_told_apart():
    assert mark("⟦U+202E⟧") == "⟦U+27E6⟧U+202E⟧"


@given(st.lists(st.text() | st.sampled_from(["⟦", "U+", "202E", "⟧", "\ud800", "\r\n"])).map("".join), st.booleans())
def test_marking_can_be_undone_exactly(text, one_line):
    assert unmark(mark(text, one_line=one_line)) == text
