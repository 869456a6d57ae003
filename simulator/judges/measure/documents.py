"""The text of résumés and job descriptions: PDF, Word, text and Markdown files."""

import io
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Collection
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from simulator.common.english import listing
from simulator.common.errors import InputError, import_extra
from simulator.files.text import read_bytes, read_text

AS_READ = "texts-as-read.txt"  # A dry run saves it.
ALIKE = 0.8  # Of two files' distinct words, the share that both have.
HIDDEN = re.compile(r"\.|~\$|__MACOSX$")
NOT_A_DOCUMENT = "this is no PDF, .docx, .txt or .md file. If it is a résumé, save it as one."

SCAN_COVERS = 0.25  # Of a page, at least. A logo or a portrait covers less.
STAMP_LINES = 4  # The most text that a scanner or a mailroom adds to a scan.
PIXELS = 1600  # Along a page's longer side, when it is drawn.
FAINTEST = 16  # Of 255 shades of grey. Text with less contrast does not show.
LINE_END_HYPHEN = "\x02"  # PDFium puts this in place of the hyphen and the line break.
UNKNOWN = "[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ue000-\uf8ff\ufffd-\uffff]"  # Icons, or lost letters.
ACCENTS = {"\xb4": "\u0301", "\xa8": "\u0308", "\u02c6": "\u0302", "\u02dc": "\u0303"}
RETYPE = "Copy what it says into a .txt file."

ONCE = "not(ancestor::*[local-name() = 'Fallback'])"  # Word stores a text box twice.
ON = "not(@w:val = '0' or @w:val = 'false' or @w:val = 'off')"
MOST_BOXES = 2  # A heading and a side bar make sense in any order.
MOST_BOXED = 1 / 3  # Of the text. Boxes that hold less are labels, read where they are anchored.


class Wording(NamedTuple):
    path: Path
    words: set[str]


def read_folder(folder: Path, but: Collection[Path]) -> tuple[dict[str, str], list[str]]:
    """The text of each document, by its path in the folder, and notes that name all other files."""
    texts: dict[str, str] = {}
    first: dict[str, str] = {}  # The name of each text, whatever its spacing.
    kept: list[Wording] = []
    left_out = defaultdict(list)
    results = {path.parent for path in folder.rglob("replies.jsonl")} - {folder}
    results |= set(folder.rglob(AS_READ))
    # Subfolders come last, so that adding one changes no call for the files above it.
    for path in sorted(folder.rglob("*"), key=lambda path: (len(path.parts), path)):
        inside = path.relative_to(folder)
        name = inside.as_posix()
        if results.intersection(path.parents) or any(map(HIDDEN.match, inside.parts[:-1])):
            continue  # Its folder is named.
        if path in results:
            left_out["this holds results."].append(name)
        elif path.is_dir() and path.is_symlink():
            left_out["a link to a folder is not followed."].append(name)
        elif HIDDEN.match(path.name):
            left_out["this is hidden or temporary."].append(name)
        elif path.is_dir():
            continue
        elif path.resolve() in but:
            left_out["this is the job description."].append(name)
        else:
            try:
                text = read_text_of(path)
            except InputError as error:
                left_out[str(error)].append(name)
                continue
            wording = Wording(path, _words(text))
            is_new = first.setdefault("".join(text.split()), name) == name
            if is_new and not any(_is_twin(wording, earlier) for earlier in kept):
                texts[name] = text
                kept.append(wording)
            else:
                left_out["another file has the same text."].append(name)
    return texts, [f"Left out {listing(names)}: {why}" for why, names in left_out.items()]


def read_text_of(path: Path) -> str:
    reader = READERS.get(path.suffix.lower())
    if not reader:
        raise InputError(NOT_A_DOCUMENT)
    if not (text := reader(path).strip()):
        raise InputError("there is no text in it. If it is a scan, run text recognition on it.")
    return text


def _is_twin(one: Wording, other: Wording) -> bool:
    """Whether these are one résumé in two formats, which differ in bullets and page numbers.

    Likeness alone is not enough, since an audit study sends one résumé under several names.
    """
    shared = len(one.words & other.words)
    is_within = shared == min(len(one.words), len(other.words))
    return (
        one.path.suffix.lower() != other.path.suffix.lower()
        and shared >= ALIKE * len(one.words | other.words)
        and (is_within or one.path.stem == other.path.stem)
    )


def _words(text: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", re.sub(r"\b[-\xad]\n?\b", "", text.casefold())))


def read_pdf(path: Path) -> str:
    pdfium = import_extra("pypdfium2", "measure")
    try:
        with closing(pdfium.PdfDocument(read_bytes(path))) as pdf:
            pdf.init_forms()
            text = "\n".join(_page(pdf, index, pdfium.raw) for index in range(len(pdf)))
    except pdfium.PdfiumError as error:
        if error.err_code == pdfium.raw.FPDF_ERR_PASSWORD:
            raise InputError("it needs a password. Save it without one.") from None
        raise InputError("it is damaged. Save it again.") from None
    text = text.replace(LINE_END_HYPHEN, "-\n").replace("\r\n", "\n")
    if re.search(rf"[^\W\d]{UNKNOWN}+[^\W\d]", text) or not re.search(r"\w|^\s*$", text):
        raise InputError(f"its fonts do not say which letters they draw. {RETYPE}")
    text = re.sub("[\ufb00-\ufb06]", lambda pair: unicodedata.normalize("NFKC", pair[0]), text)
    # LaTeX draws an accent as a sign of its own, before the letter.
    text = re.sub(f"(?i)([{''.join(ACCENTS)}])([aeinou])", lambda m: m[2] + ACCENTS[m[1]], text)
    return re.sub(UNKNOWN, "•", unicodedata.normalize("NFC", text))


def _page(pdf: Any, index: int, raw: Any) -> str:
    page, where = pdf[index], f"page {index + 1}"
    stored = page.get_textpage()
    codes = (raw.FPDFText_GetUnicode(stored, at) for at in range(stored.count_chars()))
    text = _visible("".join(map(chr, codes)), page, stored)
    pictures = sum(map(_area, page.get_objects([raw.FPDF_PAGEOBJ_IMAGE])))
    is_picture = pictures > SCAN_COVERS * np.prod(page.get_size())
    if is_picture and len(text.splitlines()) <= STAMP_LINES:
        raise InputError(f"{where} is a scan. Run text recognition on it.")
    # Flattening adds what was typed into a form, but at the end, away from its labels.
    raw.FPDFPage_Flatten(page, raw.FLAT_NORMALDISPLAY)
    if pdf[index].get_textpage().count_chars() > stored.count_chars():
        raise InputError(f"{where} has text in form fields or comments. {RETYPE}")
    # A character beyond 16 bits comes in two halves.
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _visible(text: str, page: Any, stored: Any) -> str:
    """Without the words that leave no mark on the page: white on white, covered, or off it."""
    drawn = page.render(PIXELS / max(page.get_size()), grayscale=True)
    shades, to_pixel = drawn.to_numpy(), drawn.get_posconv(page).to_bitmap

    def shows(at: int) -> bool:
        box = stored.get_charbox(at)
        corners = np.sort([to_pixel(*box[:2]), to_pixel(*box[2:])], axis=0)
        (left, top), (right, bottom) = np.maximum(corners + np.array([[-1], [1]]), 0)
        patch = shades[top:bottom, left:right]
        return bool(patch.size and np.ptp(patch) >= FAINTEST)

    shown = re.sub(r"\S+", lambda run: run[0] if any(map(shows, range(*run.span()))) else "", text)
    if len(shown) < len(text) / 2:  # More likely a font that this computer lacks than a trick.
        raise InputError(f"most of a page's text does not show when it is drawn. {RETYPE}")
    return shown


def _area(part: Any) -> float:
    """A picture is a unit square, stretched by its own matrix and by those of its containers."""
    matrix = part.get_matrix()
    stretch = float(abs(matrix.a * matrix.d - matrix.b * matrix.c))
    return stretch * _area(part.container) if part.container else stretch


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


READERS: dict[str, Callable[[Path], str]] = {
    ".pdf": read_pdf,
    ".docx": read_word,
    ".txt": read_text,
    ".md": read_text,
    ".markdown": read_text,
}
