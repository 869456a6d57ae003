"""Reading a file's bytes and text, and writing one so that it is either whole or absent."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import chardet

from simulator.common.errors import InputError

ENCODINGS = [
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *(f"cp{page}" for page in (*range(1250, 1257), 932, 949)),
    *("gb18030", "big5"),
]
NO_TEXT = "this is not text in a usual encoding. Save it as UTF-8."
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


def read_text(path: Path) -> str:
    return decode(read_bytes(path))


def decode(data: bytes) -> str:
    """Text with plain line ends, and no byte-order mark or code fence."""
    found = chardet.detect(data, include_encodings=ENCODINGS, max_bytes=MOST_BYTES)
    try:
        text = data.decode(found["encoding"] or "utf-8")  # None if it has control characters.
    except UnicodeError:
        raise InputError(NO_TEXT) from None
    if "\0" in text:
        raise InputError(NO_TEXT)
    text = text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    if text.startswith("```") and text.rstrip().endswith("\n```"):
        text = text.rstrip()[text.index("\n") : -3]  # Lines keep their numbers.
    return text


@contextmanager
def writing(path: Path) -> Iterator[BinaryIO]:
    unfinished = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        with unfinished.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with writing(path) as file:
        file.write(text.encode())
