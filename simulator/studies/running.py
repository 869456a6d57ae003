"""Running a study into a results folder: claim it, play, save, and draw the report."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from simulator.common.english import quoted
from simulator.common.errors import OutOfMemory, RunError
from simulator.engine.folder import PAGE, claim
from simulator.engine.outcome import fingerprint
from simulator.studies.results import Results, load_results, write_page


def run_into(
    out: Path,
    pending: Results,
    play: Callable[[Path], Results],
    force: bool,
    resume: bool,
    report: bool,
) -> Results:
    """`pending` is the results without their tables. `play` is given the folder's journal."""
    out, run = out.expanduser(), fingerprint(pending.command, pending.scenario, pending.options)
    advice = f"Any finished work is kept: repeat the command with --out {quoted(out)} --resume."
    with claim(out, pending._inputs, can_resume=True) as held:
        held.admit(run, force, resume, [*pending.files, *[PAGE] * report])
        if held.finished:
            results = load_results(out)
        else:
            with failures_explained(advice):
                results = play(held.journal)
                held.commit(results, f"Nothing was replaced. Move what is named above. {advice}")
        results.folder = out
        if report:
            advice = f"The tables are saved; `hiresim report {quoted(out)}` draws the rest."
            with failures_explained(advice):
                write_page(results)
    return results


@contextmanager
def failures_explained(advice: str = "") -> Iterator[None]:
    """Add what to do next, except where repeating the command would only fail again."""
    try:
        yield
    except OutOfMemory:
        raise
    except MemoryError as error:
        raise OutOfMemory("out of memory.") from error
    except (RunError, OSError) as error:
        raise RunError(f"{str(error).rstrip('.')}. {advice}".rstrip()) from error
    except KeyboardInterrupt:
        raise KeyboardInterrupt(f"Interrupted. {advice}".rstrip()) from None
