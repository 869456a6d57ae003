"""Finished jobs on disk, a file a batch, so that a broken run can be resumed."""

import uuid
import zipfile
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from simulator.engine.jobs import Output
from simulator.files.atomic import writing


def record(journal: Path, outputs: dict[str, Output]) -> None:
    arrays: dict[str, Any] = {
        f"{key} {table}": rows for key, output in outputs.items() for table, rows in output.items()
    }
    with writing(journal / f"{uuid.uuid4().hex}.npz") as file:
        np.savez(file, allow_pickle=False, **arrays)


def replay(journal: Path) -> dict[str, Output]:
    outputs: dict[str, Output] = defaultdict(dict)
    for path in journal.glob("*.npz"):
        try:
            with path.open("rb") as file, np.load(file) as stored:
                batch = {name: stored[name] for name in stored.files}
        except (OSError, ValueError, EOFError, zipfile.BadZipFile):
            continue  # A damaged batch is simply done again.
        for name, rows in batch.items():
            key, _, table = name.partition(" ")
            outputs[key][table] = rows
    return dict(outputs)
