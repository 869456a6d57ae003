"""Nesting and size beyond the limits are refused, whatever the syntax."""

import pytest

from simulator import InputError, load_scenario
from simulator.files.documents import DEEPEST, read_document
from simulator.files.text import MOST_BYTES

NESTED = {
    "lists": lambda depth: "a = " + "[" * depth + "]" * depth,
    "tables": lambda depth: "a = " + "{b = " * (depth - 1) + "1" + "}" * (depth - 1),
    "key": lambda depth: "a." * (depth - 1) + "a = 1",
    "section": lambda depth: "[" + '"a b".' * (depth - 1) + "a]",
    "json": lambda depth: '{"a": ' * depth + "1" + "}" * depth,
}


@pytest.mark.parametrize("form", NESTED)
def test_the_limit_on_nesting(tmp_path, form):
    (tmp_path / "d").write_text(NESTED[form](DEEPEST))
    assert len(read_document(tmp_path / "d")) == 1
    for depth in (DEEPEST + 1, 400, 50_000):
        (tmp_path / "d").write_text(NESTED[form](depth))
        with pytest.raises(InputError, match=f"over {DEEPEST} levels"):
            read_document(tmp_path / "d")


@pytest.mark.parametrize("setting", ["rounds=" + "[" * 3000, "a." * 3000 + "b=1"], ids=len)
def test_the_limit_holds_for_settings(setting):
    with pytest.raises(InputError, match=f"over {DEEPEST} levels"):
        load_scenario("lock-in", [setting])


def test_sentences_are_no_nested_keys(tmp_path):
    prose = "It is short. " * 100
    (tmp_path / "d").write_text(f'question = """\n{prose}"""')
    assert read_document(tmp_path / "d") == {"question": prose}


@pytest.mark.parametrize("text", ["a = {}", '{{"a": {}}}'])
def test_an_endless_number_is_refused(tmp_path, text):
    (tmp_path / "d").write_text(text.format("9" * 5000))
    with pytest.raises(InputError, match="digits"):
        read_document(tmp_path / "d")


def test_a_file_over_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "d").open("wb") as file:
        file.truncate(MOST_BYTES + 1)
    with pytest.raises(InputError, match="limit of 1 GB"):
        read_document(tmp_path / "d")
    (tmp_path / "d").unlink()
