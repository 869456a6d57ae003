"""The parts of the docs that code writes, between `<!-- name -->` and `<!-- end -->`."""

import re
from pathlib import Path

DOCS = Path(__file__).parents[1]


def table(columns, rows):
    lines = [columns, ["---"] * len(columns), *rows]
    return "\n".join(
        "| " + " | ".join(str(cell).replace("|", "\\|") for cell in line) + " |" for line in lines
    )


def filled(path, blocks):
    """The page's text with every named block replaced."""
    text = path.read_text("utf-8")
    for name, content in blocks.items():
        start = f"<!-- {name} -->\n"
        pattern = re.compile(re.escape(start) + ".*?<!-- end -->", re.DOTALL)
        before, after = pattern.split(text)
        text = f"{before}{start}{content}\n<!-- end -->{after}"
    return text


def fill(path, blocks):
    path.write_text(filled(path, blocks), "utf-8")
