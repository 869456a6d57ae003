"""The text of résumés and job descriptions: PDF, Word, text and Markdown files."""

import io
import logging
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

from simulator.common.english import listing
from simulator.common.errors import InputError, import_extra
from simulator.files.text import read_bytes, read_text

FEWEST_CHARACTERS = 50  # With fewer, a page that holds a picture is a scan with a stamp on it.
HIDDEN = re.compile(r"\.|~\$|__MACOSX$")
NOT_A_DOCUMENT = "this is no PDF, .docx, .txt or .md file. If it is a résumé, save it as one."


def read_folder(folder: Path, but: Collection[Path]) -> tuple[dict[str, str], list[str]]:
    """The text of each document, by its path in the folder, and notes that name all other files."""
    texts: dict[str, str] = {}
    first: dict[str, str] = {}  # The name of each text, whatever its spacing.
    left_out = defaultdict(list)
    results = {path.parent for path in folder.rglob("replies.jsonl")} - {folder}
    # Subfolders come last, so that adding one changes no call for the files above it.
    for path in sorted(folder.rglob("*"), key=lambda path: (len(path.parts), path)):
        inside = path.relative_to(folder)
        name = inside.as_posix()
        if results.intersection(path.parents) or any(map(HIDDEN.match, inside.parts[:-1])):
            continue  # Its folder is named.
        if path in results:
            left_out["this folder holds results."].append(name)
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
            if first.setdefault("".join(text.split()), name) == name:
                texts[name] = text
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


def _pdf(path: Path) -> str:
    pypdf, data = import_extra("pypdf", "measure"), read_bytes(path)
    logging.getLogger("pypdf").setLevel(logging.CRITICAL)  # It reports each flaw that it mends.
    try:
        pages = [(p.extract_text(), len(p.images)) for p in pypdf.PdfReader(io.BytesIO(data)).pages]
    except Exception:  # A damaged file can raise nearly anything.
        raise InputError("it is damaged or needs a password. Save it again, without one.") from None
    scans = [
        str(number)
        for number, (text, pictures) in enumerate(pages, 1)
        if pictures and len(text.strip()) < FEWEST_CHARACTERS
    ]
    if scans:  # Half a résumé would be judged as a whole one.
        raise InputError(
            f"it has a scan with no text (page {', '.join(scans)}). Run text recognition on it."
        )
    text = "\n".join(text for text, _ in pages).encode(errors="replace").decode().replace("\0", "")
    return re.sub("[\ufb00-\ufb06]", lambda pair: unicodedata.normalize("NFKC", pair[0]), text)


def _word(path: Path) -> str:
    docx, data = import_extra("docx", "measure"), read_bytes(path)
    try:
        document = docx.Document(io.BytesIO(data))
    except Exception:
        raise InputError("it is damaged or needs a password. Save it again, without one.") from None

    def margin(kind: str) -> list[str]:
        links = (link for link in document.part.rels.values() if link.reltype.endswith(kind))
        return list(dict.fromkeys(_paragraphs(link.target_part.element) for link in links))

    return "\n".join([*margin("/header"), _paragraphs(document.element), *margin("/footer")])


def _paragraphs(part: Any) -> str:
    """`Document.paragraphs` misses the tables, text boxes and fields that templates use."""
    lines = []
    # Word stores a text box twice, and keeps moved text at its old place too.
    for paragraph in part.xpath("//w:p[not(ancestor::*[local-name() = 'Fallback'])]"):
        depth = len(paragraph.xpath("ancestor-or-self::w:p"))
        runs = f".//w:r[count(ancestor::w:p) = {depth}][not(ancestor::w:moveFrom)]"
        text = "".join(run.text for run in paragraph.xpath(runs))
        is_item = paragraph.xpath("w:pPr/w:numPr | w:pPr/w:pStyle[starts-with(@w:val, 'ListB')]")
        lines.append(f"- {text}" if is_item and text else text)
    return "\n".join(lines)


READERS: dict[str, Callable[[Path], str]] = {
    ".pdf": _pdf,
    ".docx": _word,
    ".txt": read_text,
    ".md": read_text,
    ".markdown": read_text,
}
