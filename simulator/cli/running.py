"""Around each command: the user's code and flags in, the results or a complaint out."""

import os
import re
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from simulator.common.english import quoted
from simulator.common.errors import InputError, OutOfMemory, RunError

BAD_INPUT, FAILED, INTERRUPTED = 2, 1, 130


@contextmanager
def exit_codes() -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise  # The reader has gone, as with `| head`; typer ends quietly.
    except (InputError, RunError, OSError, MemoryError) as error:
        is_bare = isinstance(error, MemoryError) and not isinstance(error, OutOfMemory)
        problem = OutOfMemory("out of memory.") if is_bare else error
        print(f"error: {problem}", file=sys.stderr)
        raise SystemExit(BAD_INPUT if isinstance(error, InputError) else FAILED) from None
    except KeyboardInterrupt as interruption:
        print(str(interruption) or "Interrupted.", file=sys.stderr)
        raise SystemExit(INTERRUPTED) from None


def new_folder(command: str, source: str) -> Path:
    name = re.sub(r"[^\w.]+", "-", Path(source).stem)[:40].strip("-.")
    # The random part keeps apart runs that start in the same second.
    parts = [command, name, time.strftime("%Y%m%d-%H%M%S"), os.urandom(2).hex()]
    return Path("outputs", "-".join(filter(None, parts)))


def import_file(name: str) -> None:
    """By name and from its folder, so that workers can import it in the same way."""
    path = Path(name).expanduser().resolve()
    if not path.is_file() or path.suffix != ".py":
        raise InputError(f"--import {name}: this is not a Python file. Check the path.")
    sys.path.append(str(path.parent))
    found = None if "." in path.stem else find_spec(path.stem)
    if not found or Path(found.origin or "").resolve() != path:
        raise InputError(f"--import {name}: Python has another use for this name. Rename the file.")
    import_module(path.stem)


def print_results(results: Any) -> None:
    from simulator.reporting.terminal import print_report
    from simulator.studies.results import build_report

    print_report(build_report(results), results.notes, is_all=not results.folder)
    if results.folder:
        page = results.folder / "report.html"
        print(f"\nReport: {page}" if page.exists() else f"\nResults: {results.folder}")
        if "scenario.toml" in results.files:
            print(f"Next, to choose a screen: hiresim panels {quoted(results.folder)}")
