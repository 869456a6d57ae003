"""`measure`: from a list of live models to a calibrated market."""

import tempfile
from pathlib import Path

from simulator.common.errors import InputError, import_extra
from simulator.judges.measure import design
from simulator.judges.measure.estimate import estimate, expected_calls, obstacles
from simulator.judges.measure.replies import FILE, ReplyLog
from simulator.reporting.results import Results
from simulator.studies.options import Options, public_command
from simulator.studies.running import run_experiment


@public_command
def measure(
    plan: str | Path,
    *,
    dry_run: bool = False,
    out: str | Path | None = None,
    force: bool = False,
    resume: bool = False,
    quiet: bool = True,
    report: bool = True,
) -> Results:
    """Do today's models favour their own résumés?

    Replies cost money, so unlike other commands this always saves them: without `out`, in a new
    folder under outputs/. `resume` and `force` both reuse the replies that `out` holds.

    Args:
        plan: A TOML file that lists the models and their endpoints.
        dry_run: Call nothing and write nothing; estimate the calls, their cost and the precision.
    """
    options = Options.among(locals())
    path, folder = Path(plan).expanduser(), options.out and options.out.expanduser()
    loaded = design.load(path)
    log = ReplyLog(folder)
    if dry_run:
        tables, notes = estimate(loaded, log)
        stored = design.stored_options(loaded, path) | {"dry_run": True}
        return Results("measure", None, stored, tables, notes=notes)
    for module in ("openai", "anyio", "tenacity"):
        import_extra(module, "measure")
    needed = [call for call in expected_calls(loaded, log) if not log.settles(call)]
    if causes := obstacles(loaded, needed):
        raise InputError("\n".join(causes))
    if folder is None:
        Path("outputs").mkdir(exist_ok=True)
        folder = Path(tempfile.mkdtemp(prefix="measure-", dir="outputs"))
    changes: dict[str, object] = {"out": folder}
    if (folder / FILE).is_file():
        if log.has_answers and not (options.resume or options.force):
            raise InputError(
                f"{folder}: it holds saved replies. Add --resume to use them, or use another --out."
            )
        # The replies carry the work, so any plan may replace the tables that an earlier one made.
        changes |= {"resume": False, "force": True}
    experiment = design.experiment(loaded, path, folder)
    return run_experiment(experiment, options.model_copy(update=changes))
