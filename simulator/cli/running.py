"""Around each command: shared flags in, the library's results or its complaint out."""

import os
import re
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import simulator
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


def pairs(items: list[str] | None, flag: str) -> dict[str, str]:
    parts = [item.partition("=") for item in items or ()]
    for key, equals, _ in parts:
        if not equals:
            print(f"error: {flag} {key}: this needs an equals sign; see --help.", file=sys.stderr)
            raise SystemExit(BAD_INPUT)
    return {key.strip(): value.strip() for key, _, value in parts}


def new_folder(command: str, source: str) -> Path:
    name = re.sub(r"[^\w.]+", "-", Path(source).stem)[:40].strip("-.")
    # The random part keeps apart runs that start in the same second.
    parts = [command, name, time.strftime("%Y%m%d-%H%M%S"), os.urandom(2).hex()]
    return Path("outputs", "-".join(filter(None, parts)))


def run_command(command: str, source: str | None, flags: dict[str, Any], **own: Any) -> Any:
    with exit_codes():
        flags["report"] = not flags.pop("no_report")
        if not flags["out"] and not flags.get("resume"):
            flags["out"] = new_folder(command, source or "")
        arguments = [] if source is None else [source]
        results = getattr(simulator, command)(*arguments, **own, **flags)
        print_results(results)
    return results


def print_results(results: Any) -> None:
    from simulator.reporting.results import build_report
    from simulator.reporting.terminal import print_report

    print_report(build_report(results), results.notes)
    if not results.folder:
        return
    print(f"\nResults: {results.folder}")
    if (page := results.folder / "report.html").exists():
        print(f"Report:  {page}")
