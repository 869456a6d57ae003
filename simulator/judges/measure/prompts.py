"""The prompts, and how documents are put into them."""

import re
from pathlib import Path
from typing import Self

from pydantic import model_validator

from simulator.common.errors import error_context
from simulator.common.sections import Section, Whole, parse
from simulator.files.documents import read_document
from simulator.judges.measure.candidates import DATA

PLACEHOLDER = re.compile(r"\{(\w+)\}")
OUR_TAG = re.compile(r"<(?=\s*/?\s*(?:job|resume|summary)\b)", re.IGNORECASE)
PLACEHOLDERS = {  # For each prompt, those that it needs and those that it may have.
    "write_whole": ({"resume"}, {"job", "words"}),
    "write_summary": ({"summary"}, {"job", "resume", "words"}),
    "score": ({"resume"}, {"job", "low", "high"}),
    "pair": ({"first", "second"}, {"job"}),
}


class Prompts(Section):
    scale: tuple[Whole, Whole]
    write_system: str
    write_whole: str
    write_summary: str
    judge_system: str
    debias: str
    score: str
    pair: str

    @model_validator(mode="after")
    def _usable(self) -> Self:
        if not 0 <= self.scale[0] < self.scale[1] <= 100:
            raise ValueError("scale: write the lowest and highest score, within [0, 100].")
        for key, text in self:
            needed, optional = PLACEHOLDERS.get(key, (set(), set()))
            found = set(PLACEHOLDER.findall(str(text)))
            for name in sorted(needed - found):
                raise ValueError(f"{key}: the text would not be shown. Add {{{name}}}.")
            for name in sorted(found - needed - optional):
                known = ", ".join(f"{{{each}}}" for each in sorted(needed | optional)) or "none"
                raise ValueError(f"{key}: {{{name}}} is unknown. This prompt takes {known}.")
        return self


def load_prompts(own: Path | None) -> Prompts:
    bundled = read_document(DATA / "prompts.toml")
    with error_context(own):
        return parse(Prompts, bundled | (read_document(own) if own else {}))


def fill(template: str, **values: object) -> str:
    """In one pass, so that a document can neither hold a placeholder nor close its own tag."""
    return PLACEHOLDER.sub(lambda found: OUR_TAG.sub("&lt;", str(values[found[1]])), template)
