"""The text that Word shows of a .docx file, or the reason why it cannot be read."""

import io
from pathlib import Path
from typing import Any

from simulator.common.errors import InputError, import_extra
from simulator.files.text import read_bytes

ONCE = "not(ancestor::*[local-name() = 'Fallback'])"  # Word stores a text box twice.
ON = "not(@w:val = '0' or @w:val = 'false' or @w:val = 'off')"
MOST_BOXES = 2  # A heading and a side bar make sense in any order.
MOST_BOXED = 1 / 3  # Of the text. Boxes that hold less are labels, read where they are anchored.


def read_word(path: Path) -> str:
    docx, data = import_extra("docx", "measure"), read_bytes(path)
    try:
        document = docx.Document(io.BytesIO(data))
    except (KeyError, ValueError):  # It is an archive, without the parts of a usual document.
        raise InputError(
            "it is in another format, such as Strict Open XML. Save it as a Word Document (.docx)."
        ) from None
    except Exception:  # A damaged file can raise nearly anything.
        raise InputError("it is damaged or needs a password. Save it again, without one.") from None
    root, hiding = document.element, {s.style_id for s in document.styles if _hides(s.element)}
    floating = f"//w:txbxContent[{ONCE}][not(ancestor::wp:inline)][.//w:t]"
    boxed, whole = ("".join(root.xpath(f"{p}//w:t[{ONCE}]/text()")) for p in (floating, "/*"))
    if len(root.xpath(floating)) > MOST_BOXES and len(boxed) > MOST_BOXED * len(whole):
        raise InputError(
            "it is laid out in text boxes, which are not stored in the page's order. "
            "Copy what it says into a .txt file."
        )

    def margin(kind: str) -> list[str]:
        in_use = f"@w:type = 'default' or @w:type = 'first' and ../w:titlePg[{ON}]"
        links = root.xpath(f"//w:{kind}Reference[{in_use}]/@r:id")
        parts = (document.part.related_parts[link].element for link in links)
        return list(dict.fromkeys(_paragraphs(part, hiding) for part in parts))

    body = _paragraphs(root, hiding).strip()  # With none, a footer would pass for the résumé.
    return body and "\n".join([*margin("header"), body, *margin("footer")])


def _hides(element: Any) -> bool:
    return bool(element.xpath(f"w:rPr/w:vanish[{ON}]"))


def _paragraphs(part: Any, hiding_styles: set[str]) -> str:
    """`Document.paragraphs` misses the tables, text boxes and fields that templates use."""
    lines = []
    for paragraph in part.xpath(f"//w:p[{ONCE}]"):
        depth = len(paragraph.xpath("ancestor-or-self::w:p"))
        # Word keeps moved text at its old place too.
        runs = paragraph.xpath(f".//w:r[count(ancestor::w:p) = {depth}][not(ancestor::w:moveFrom)]")
        text = "".join(
            run.text
            for run in runs
            if not _hides(run) and not hiding_styles & {run.style, paragraph.style}
        )
        is_item = paragraph.xpath("w:pPr/w:numPr | w:pPr/w:pStyle[starts-with(@w:val, 'ListB')]")
        lines.append(f"- {text}" if is_item and text else text)
    return "\n".join(lines)
