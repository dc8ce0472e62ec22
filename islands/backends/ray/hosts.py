"""The actors that hold an island and the coordinator.

Ray loads this module with the user's folder first on the path, where an `algorithms.py` may be.
So nothing here imports ours until `_import_algorithms` has.
"""

import dataclasses
import importlib
import os
import pickle
import sys
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

import ray

from islands.backends.ray.shipping import HOME, Shipment
from islands.backends.ray.worker import limit_threads
from islands.errors import InputError, RunError

if TYPE_CHECKING:
    from islands.backends.ray.pool import Hiring
    from islands.search.ending import Ending


def _import_algorithms() -> None:
    limit_threads(1)
    sys.path.insert(0, str(HOME))
    importlib.import_module("algorithms")
    sys.path.remove(str(HOME))


class IslandHost:
    def __init__(self) -> None:
        _import_algorithms()

    def start(self, plan: Shipment, blueprint: bytes) -> None:
        from islands.search.island import Island

        plan.install()  # for the modules of users' own algorithms
        self._island = Island(pickle.loads(blueprint))

    def step(self, request: bytes) -> bytes:
        return pickle.dumps(self._island.step(pickle.loads(request)))


class CoordinatorHost:
    """Runs with two threads, so that `stop` is heard during `run`."""

    def __init__(self) -> None:
        _import_algorithms()
        self._interruption: Ending | None = None

    def pid(self) -> int:
        return os.getpid()

    def stop(self, ending: "Ending") -> None:
        self._interruption = ending

    def run(self, cargo: Path, folder: Path, hiring: "Hiring") -> "Ending | Exception":
        from islands.backends.ray.backend import RayBackend
        from islands.journal.file import Journal
        from islands.search.coordinator import Coordinator

        plan, objective = pickle.loads(cargo.read_bytes())
        hiring = dataclasses.replace(hiring, objective=ray.put(objective))
        try:
            journal = Journal.open(folder)
            with (
                journal.writing(),
                closing(RayBackend(plan, hiring, journal.log.elapsed)) as backend,
            ):
                return Coordinator(backend.plan, journal, backend).run(lambda: self._interruption)
        except (InputError, RunError) as error:
            return error  # raised, it would be buried in Ray's traceback
