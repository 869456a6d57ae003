"""Bytes to text, in the encodings that editors and spreadsheets use."""

import codecs
import hashlib
from pathlib import Path

from simulator.common.errors import InputError

# UTF-32 comes first because its little-endian mark starts with UTF-16's.
MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)


def read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"cannot be read ({error.strerror}). Check the path.") from None


def checksum(path: Path) -> str:
    return hashlib.sha256(read_bytes(path)).hexdigest()


def decode(data: bytes) -> str:
    """Text with plain line ends and no byte-order mark."""
    for encoding in _likely_encodings(data):
        try:
            text = data.decode(encoding)
        except UnicodeDecodeError:
            continue
        if "\0" not in text:
            return _unfenced(text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n"))
    raise InputError("this is not a text file. Save it as UTF-8 text.")


def _unfenced(text: str) -> str:
    """Text pasted from a chat may keep its code fence. Lines keep their numbers."""
    if text.startswith("```") and text.rstrip().endswith("\n```"):
        return text.rstrip()[text.index("\n") : -3]
    return text


def _likely_encodings(data: bytes) -> list[str]:
    for mark, encoding in MARKS:
        if data.startswith(mark):
            return [encoding]
    head = data[:2000]
    if head.count(0) > len(head) // 4:  # UTF-16 without a mark: every other byte is zero.
        return ["utf-16-le" if head[1::2].count(0) > head[::2].count(0) else "utf-16-be"]
    return ["utf-8", "cp1252"]
