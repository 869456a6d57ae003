"""Bytes to text, in the encodings that editors and spreadsheets use."""

import hashlib
from pathlib import Path

from charset_normalizer import from_bytes

from simulator.common.errors import InputError

ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]
MOST_BYTES = 2**30


def check_size(size: int) -> None:
    if size > MOST_BYTES:
        raise InputError("the contents are over the limit of 1 GB. Save only what is needed.")


def read_bytes(path: Path) -> bytes:
    try:
        check_size(path.stat().st_size)
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"cannot be read ({error.strerror}). Check the path.") from None


def checksum(path: Path) -> str:
    return hashlib.sha256(read_bytes(path)).hexdigest()


def read_text(path: Path) -> str:
    return decode(read_bytes(path))[0]


def decode(data: bytes) -> tuple[str, str]:
    """Text with plain line ends and no byte-order mark or code fence, and its encoding."""
    # A few accents make a very short file look noisy, hence the threshold and the preference.
    matches = from_bytes(data, cp_isolation=ENCODINGS, threshold=0.3)
    match = max(matches, key=lambda match: match.encoding == "utf_8", default=None)
    if match is None or "\0" in str(match):
        raise InputError("this is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.")
    text = str(match).lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    if text.startswith("```") and text.rstrip().endswith("\n```"):
        text = text.rstrip()[text.index("\n") : -3]  # Lines keep their numbers.
    return text, match.encoding
