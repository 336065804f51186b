"""Masking and the scan read through this, so text that is misread can give a run away."""

import io

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from benchmark.inputs import decode, open_text

MANY = settings(max_examples=400)
WIDE = ["utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"]
PIECES = [
    *("Zéphyr", " ", "run,model", "€", "🚀", "⚠️", "├── ", "日本語", "Привет", "\u200b", "\x85"),
    *("\x1b[1m", "\x01", "\x07", "\x7f", "\n", "+/v8", "# coding: cp1252", "charset=utf-16"),
]
ANY_TEXT = st.text(st.characters(codec="utf-8", exclude_characters="\0\r\ufeff"))
TEXTS = ANY_TEXT | st.lists(st.sampled_from(PIECES), max_size=200).map("".join)


def streamed(data):
    return open_text(io.BytesIO(data)).read()


both = pytest.mark.parametrize("read", [decode, streamed])


@both
@MANY
@given(TEXTS, st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-32"]))
@example("OK €", "utf-8")
@example("🚀", "utf-8")
def test_utf_8_and_text_with_a_byte_order_mark_are_never_misread(read, text, encoding):
    assert read(text.encode(encoding)) == text


@both
@pytest.mark.parametrize("encoding", WIDE)
@pytest.mark.parametrize("text", ["1", "run\na", "€3 for Zéphyr 🚀", '{"role": "user"}\n' * 99])
def test_wide_text_needs_no_mark_and_may_be_cut_anywhere(read, text, encoding):
    assert read(text.encode(encoding)) == text
    for mark in ("", "\ufeff"):
        cut = f"{mark}{text}, and then 🚀".encode(encoding)[:-1]
        assert read(cut) == f"{text}, and then \ufffd"


@both
@pytest.mark.parametrize("text", ["é", "|é", "café", "run\nGröße", "“3 €”\n", "naïve\n" * 999])
def test_windows_text_is_read_however_short(read, text):
    assert read(text.encode("cp1252")) == text


@pytest.mark.parametrize(
    "text", ["„Spaß“\n", "«\xa0café\xa0»\n", "”PÅ”\n", "“IRMÃ”\n", "“JOSÉ\u2019s”\n"]
)
def test_windows_text_is_read_though_a_part_of_it_is_valid_utf_8(text):
    assert decode(text.encode("cp1252")) == text


@both
@MANY
@given(TEXTS, st.integers(1, 3))
def test_a_head_that_ends_in_half_a_character_keeps_the_rest(read, text, missing):
    assert read(f"{text}🚀".encode()[:-missing]).startswith(text)


@both
@pytest.mark.parametrize("zeros", [1, 7, 150, 300, 4096])
def test_zeros_left_by_a_crash_do_not_make_text_wide(read, zeros):
    line, gap = '{"model": "Zéphyr"}\n', "\0" * zeros
    for text in (gap + line, line + gap, line + gap + line):
        assert read(text.encode()) == text


@both
@pytest.mark.parametrize("text", ["Zéphyr", "Šimon", "it\u2019s", "🚀", "Привет", "日本語", "€3"])
def test_stray_bytes_in_utf_8_spoil_nothing_else(read, text):
    assert read(b"\xe9 \x81 " + text.encode()) == f"é \ufffd {text}"
    assert read(b"caf\xe9\n" * 99 + text.encode()) == "café\n" * 99 + text
    for encoding in ("utf-8", "utf-8-sig"):
        assert read(text.encode(encoding) + b"\ncaf\xe9\n") == f"{text}\ncafé\n"


@both
def test_a_byte_order_mark_outweighs_a_stray_byte(read):
    assert read(b"\xef\xbb\xbfrun\ncaf\xe9\n") == "run\ncafé\n"


@both
@MANY
@given(st.binary())
def test_any_bytes_give_text_that_can_be_stored(read, data):
    assert len(read(data).encode()) <= 3 * len(data)
