"""The text that a reader sees in a PDF, or the reason why it cannot be read."""

import re
import unicodedata
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from simulator.common.errors import InputError, import_extra
from simulator.files.text import read_bytes

SCAN_COVERS = 0.25  # Of a page, at least. A logo or a portrait covers less.
STAMP_LINES = 4  # The most text that a scanner or a mailroom adds to a scan.
PIXELS = 1600  # Along a page's longer side, when it is drawn.
FAINTEST = 16  # Of 255 shades of grey. Text with less contrast does not show.
LINE_END_HYPHEN = "\x02"  # PDFium puts this in place of the hyphen and the line break.
UNKNOWN = "[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ue000-\uf8ff\ufffd-\uffff]"  # Icons, or lost letters.
ACCENTS = {"\xb4": "\u0301", "\xa8": "\u0308", "\u02c6": "\u0302", "\u02dc": "\u0303"}
RETYPE = "Copy what it says into a .txt file."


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

    shown = re.sub(r"\S+", lambda word: word[0] * any(map(shows, range(*word.span()))), text)
    if len(shown) < len(text) / 2:  # More likely a font that this computer lacks than a trick.
        raise InputError(f"most of a page's text does not show when it is drawn. {RETYPE}")
    return shown


def _area(part: Any) -> float:
    """A picture is a unit square, stretched by its own matrix and by those of its containers."""
    matrix = part.get_matrix()
    stretch = float(abs(matrix.a * matrix.d - matrix.b * matrix.c))
    return stretch * _area(part.container) if part.container else stretch
