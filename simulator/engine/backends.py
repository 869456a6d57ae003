"""Where batches of jobs run: on local processes, or on a Dask cluster."""

import asyncio
import logging
import os
import pkgutil
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, ThreadPoolExecutor, wait
from itertools import islice
from pathlib import Path
from pickle import PicklingError
from types import ModuleType
from typing import Any

import cloudpickle

from simulator.common.errors import InputError, OutOfMemory, RunError, import_extra
from simulator.common.garbage import collect_seldom
from simulator.common.version import __version__
from simulator.engine.jobs import Job, Output, pack, play_packed
from simulator.scenario.registry import FOR_WORKERS, users_own

Finished = Iterator[dict[str, Output | str]]

RESTARTS = 2  # Of local workers, after one dies.

PATIENCE = 10  # Seconds to wait for the scheduler to answer.
CLIENT_LOGS = [logging.getLogger(f"distributed.{part}") for part in ("client", "batched")]


def feed(
    executor: Any,
    batches: dict[int, list[Job]],
    window: Callable[[], int],
    pack: Callable[[list[Job]], bytes],
) -> Finished:
    """Keep the workers busy without queueing everything. Finished batches leave `batches`."""
    waiting = iter(list(batches))
    running: dict[Future[Any], int] = {}
    while batches:
        for number in islice(waiting, max(0, window() - len(running))):
            running[executor.submit(play_packed, __version__, pack(batches[number]))] = number
        done = wait(running, timeout=1, return_when=FIRST_COMPLETED).done
        for future in sorted(done, key=lambda future: future.exception() is not None):
            yield future.result()
            del batches[running.pop(future)]


def _start_worker(parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle.
    collect_seldom()

    def die_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    if sys.platform != "win32":
        threading.Thread(target=die_with_parent, daemon=True).start()


class Processes:
    def __init__(self, workers: int) -> None:
        self._workers = workers
        self._start()

    def _start(self) -> None:
        # loky spawns on every platform, and needs no `if __name__ == "__main__"` in a script.
        import loky

        single = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
        self._executor = loky.ProcessPoolExecutor(
            self._workers, initializer=_start_worker, initargs=(os.getpid(),), env=single
        )

    def play(self, batches: list[list[Job]], show: Callable[[str], None]) -> Finished:
        left = dict(enumerate(batches))
        for _ in range(1 + RESTARTS):
            try:
                yield from feed(self._executor, left, lambda: 2 * self._workers, pack)
                return
            except BrokenExecutor:
                self.close()
                self._start()
        raise OutOfMemory(f"workers died {1 + RESTARTS} times, most likely for lack of memory.")

    def close(self) -> None:
        self._executor.shutdown(kill_workers=True)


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
        found = self._client.run(pkgutil.resolve_name, name, workers=workers, on_error="return")
        return dict(found)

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


def _file(module: object) -> Path:
    return Path(getattr(module, "__dict__", {}).get("__file__") or "")


def _user_modules(classes: set[Any]) -> list[ModuleType]:
    """The packages that define these classes, and the loaded modules that lie beside them."""
    tops = {cls.__module__.partition(".")[0] for cls in classes} - {"simulator"}
    if not tops:
        return []
    loaded = {
        name: module
        for name, module in sys.modules.copy().items()
        if "." not in name and name != "simulator" and isinstance(module, ModuleType)
    }

    def home(module: ModuleType) -> Path:
        file = _file(module)
        return file.parent.parent if file.stem == "__init__" else file.parent

    homes = {home(loaded[top]) for top in tops & loaded.keys()}
    own = {home for home in homes if home.name not in ("site-packages", "dist-packages")}
    return [
        module
        for name, module in loaded.items()
        if name == module.__name__
        and (name in tops or (_file(module).suffix == ".py" and home(module) in own))
    ]


def pack_with_user_code(jobs: list[Job]) -> bytes:
    """Cloudpickle sends the code of a class in the main script, but only the name of any other."""
    named = {own for registry in FOR_WORKERS for own in users_own(registry).values()}
    classes = {type(policy) for job in jobs for policy in job.scenario.policies.values()}
    registered = cloudpickle.list_registry_pickle_by_value()
    modules = _user_modules(classes | named)
    modules = [module for module in modules if module.__name__ not in registered]
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        return pack(jobs)
    except (TypeError, PicklingError):  # It uses a lock or the like, so workers must import it.
        pass
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)
    return pack(jobs)
