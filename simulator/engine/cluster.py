"""Running batches of jobs on a Dask cluster."""

import asyncio
import logging
import pkgutil
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from simulator.common.errors import InputError, RunError, import_extra
from simulator.common.version import __version__
from simulator.engine.feeding import Finished, feed
from simulator.engine.jobs import Job
from simulator.engine.user_code import pack_with_user_code

PATIENCE = 10  # Seconds to wait for the scheduler to answer.
CLIENT_LOGS = [logging.getLogger(f"distributed.{part}") for part in ("client", "batched")]


def _never(record: logging.LogRecord) -> bool:
    return False


def _identify(distributed: Any, address: str) -> str:
    """What answers at an address. Dask's own timeout does not cover a server that stays silent."""

    async def ask() -> str:
        tls = distributed.Security().get_connection_args("client")
        async with distributed.rpc(address, timeout=PATIENCE, connection_args=tls) as server:
            return str((await server.identity())["type"])

    with ThreadPoolExecutor(1) as thread:  # A notebook's own thread has an event loop already.
        return thread.submit(asyncio.run, asyncio.wait_for(ask(), PATIENCE)).result()


class Cluster:
    def __init__(self, address: str) -> None:
        distributed = import_extra("distributed", "cluster")
        self._address, self._checked = address, set[str]()
        try:
            if (kind := _identify(distributed, address)) != "Scheduler":
                raise ValueError(f"it is a {kind.lower()}")
            self._client = distributed.Client(address, timeout=PATIENCE, set_as_default=False)
        except Exception as error:  # Another kind of server's reply can break Dask in any way.
            reason = f" ({error})" if isinstance(error, OSError | ValueError) and str(error) else ""
            raise InputError(
                f"--scheduler {address}: no Dask scheduler answers there{reason}. Give the address "
                "that the scheduler prints, as in tcp://HOST:8786, not its dashboard's (8787)."
            ) from None
        # On losing its scheduler, Dask's client logs tracebacks. `_explain` says it in a line.
        for log in CLIENT_LOGS:
            log.addFilter(_never)

    def play(self, batches: list[list[Job]], show: Callable[[str], None]) -> Finished:
        def window() -> int:
            threads = sum(self._check_workers().values())
            if not threads:
                show("Waiting for workers to join the cluster")
            return max(4, 3 * threads)

        try:
            executor = self._client.get_executor(pure=False)
            yield from feed(executor, dict(enumerate(batches)), window, pack_with_user_code)
        except (InputError, RunError, MemoryError):
            raise
        except Exception as error:
            raise RunError(self._explain(error)) from error

    def _check_workers(self) -> dict[str, int]:
        """Each worker's threads. Any that has just joined must have our Python and hiresim."""
        threads: dict[str, int] = self._client.nthreads()
        if new := sorted(threads.keys() - self._checked):
            ours = f"{sys.version_info.major}.{sys.version_info.minor}"
            for worker, theirs in self._look_up("sys:version", new).items():
                if isinstance(theirs, str) and not theirs.startswith(f"{ours}."):
                    raise RunError(
                        f"the worker at {worker} runs Python {theirs.split()[0]}, but this run "
                        f"needs {ours}. Start the workers with the same Python."
                    )
            for worker, theirs in self._look_up("simulator:__version__", new).items():
                if isinstance(theirs, str | ImportError) and theirs != __version__:
                    has = f"hiresim {theirs}" if isinstance(theirs, str) else "no hiresim"
                    raise RunError(
                        f"the worker at {worker} has {has}. Install {__version__} on every worker."
                    )
            self._checked.update(new)
        return threads

    def _look_up(self, name: str, workers: list[str]) -> dict[str, Any]:
        # A function of the standard library travels by name, so any Python can run it.
        return dict(
            self._client.run(pkgutil.resolve_name, name, workers=workers, on_error="return")
        )

    def _explain(self, error: Exception) -> str:
        try:
            self._check_workers()
        except RunError as mismatch:
            return str(mismatch)
        except Exception:
            return f"the connection to the scheduler at {self._address} was lost. Start it again."
        if type(error).__name__ == "KilledWorker":
            return (
                "one batch of runs killed every worker that tried it, perhaps for lack of memory. "
                "See the workers' logs, and give them a higher --memory-limit."
            )
        if isinstance(error, ImportError):
            return f"a worker could not load your code ({error}). Install that on every worker."
        return f"the cluster failed: {type(error).__name__}: {error}"

    def close(self) -> None:
        self._client.close()
        for log in CLIENT_LOGS:
            log.removeFilter(_never)
