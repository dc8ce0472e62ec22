"""Our own cost: for each evaluation, at the start, and as runs grow. Real clocks throughout."""

import multiprocessing
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import chdir
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

import islands
from experiments.benchmarks.runner import Count
from experiments.benchmarks.scores import print_table
from islands.algorithms.core.domain import Floats
from islands.cli.compare.trial import QUIET

BOX = [(-5.0, 5.0)] * 10
UNRECORDED = QUIET | {"seed": 7}
DE_POPULATION = 15 * len(BOX)

# The two scripts print when the first call of their work began.
BARE_RAY = """
import time, ray
from islands.execution.ray import session
from islands.process import watchdog
with session.private(watchdog.new_run_tag(), cpus=2):
    Clock = ray.remote(type("Clock", (), {"read": lambda self: time.time()}))
    print(ray.get(Clock.remote().read.remote()))
"""
DEFAULT_RUN = """
import time, islands
loss = lambda x: {"value": x @ x, "clock": time.time()}
print(islands.minimize(loss, [(-5, 5)] * 10, budget=20).history.clock.min())
"""


def square(x: Floats) -> float:
    return x @ x  # type: ignore[return-value]


def squares(x: Floats) -> Floats:
    return np.einsum("ij,ij->i", x, x)


def inline(*, evaluations: Count = 1_000_000) -> None:
    """Microseconds for each evaluation of x @ x in 10 dimensions, inline, beside peers.

    Parameters
    ----------
    evaluations
        For vectorized and compiled runs. The others make a tenth as many.
    """

    def ours(objective: Callable[[Any], Any], **settings: Any) -> Callable[[int], int]:
        options: dict[str, Any] = UNRECORDED | settings | {"backend": "inline"}
        return lambda budget: islands.minimize(objective, BOX, budget=budget, **options).nfev

    contestants = {
        "islands, vectorized": (ours(squares, vectorized=True), evaluations),
        "SciPy DE, vectorized": (lambda budget: _scipy_de(budget, True), evaluations),
        "pygmo sade": (_pygmo, evaluations),
        "islands": (ours(square), evaluations // 10),
        "SciPy DE": (lambda budget: _scipy_de(budget, False), evaluations // 10),
        "islands, BSO alone": (ours(square, algorithms=["bso"]), evaluations // 10),
        "mealpy BSO": (_mealpy, evaluations // 10),
    }
    rows = []
    for name, (contestant, budget) in contestants.items():
        with threadpool_limits(1):
            contestant(1_000)  # imports are not the subject
            began = time.process_time()
            made = contestant(budget)
        rows.append([name, f"{made:,}", f"{1e6 * (time.process_time() - began) / made:.2f}"])
    print_table("CPU time", ["Optimizer", "Evaluations", "Microseconds each"], rows)


def front(*, evaluations: Count = 100_000, workers: Count = 1, objectives: Count = 3) -> None:
    """Milliseconds for each evaluation of several objectives, of 10 parameters.

    Parameters
    ----------
    evaluations
        The budget.
    workers
        One runs inline, and drops its models as the evaluations prove quick. More are virtual,
        and keep theirs.
    objectives
        Each is the squared distance from another point.
    """
    centres, names = 3 * np.eye(len(BOX))[:objectives], [f"f{n}" for n in range(objectives)]
    backend = "inline" if workers == 1 else islands.Simulated()
    options: dict[str, Any] = UNRECORDED | {"workers": workers, "backend": backend}
    began = time.process_time()
    with threadpool_limits(1):
        result = islands.minimize(
            lambda x: squares(x - centres), BOX, objectives=names, budget=evaluations, **options
        )
    each = 1e3 * (time.process_time() - began) / result.nfev
    row = [f"{result.nfev:,}", f"{each:.2f}"]
    print_table("CPU time", ["Evaluations", "Milliseconds each"], [row])


def throughput(*, evaluations: Count = 100_000, workers: Count = 2) -> None:
    """Evaluations a second on Ray, with the journal and MLflow on."""
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        began = time.perf_counter()
        result = islands.minimize(square, BOX, budget=evaluations, workers=workers, progress=False)
        whole = time.perf_counter() - began
    running = result.history.finished.max() - result.history.started.min()
    rows = [
        [name, f"{seconds:.1f}", f"{evaluations / seconds:,.0f}"]
        for name, seconds in (("first to last evaluation", running), ("the whole call", whole))
    ]
    print_table(f"{evaluations:,} evaluations", ["Span", "Seconds", "Evaluations a second"], rows)


def start_up(*, repeats: Count = 5) -> None:
    """Median seconds to import, to print help, and to the first evaluation."""
    scripts = {
        "import islands": "import time, islands; print(time.time())",
        "islands --help": "import atexit, time; from islands.cli.main import main; "
        "atexit.register(lambda: print(time.time())); main(['--help'])",
        "bare ray.init and one actor": BARE_RAY,
        "first evaluation of a default run": DEFAULT_RUN,
    }
    seconds: dict[str, list[float]] = {name: [] for name in scripts}
    with tempfile.TemporaryDirectory() as folder:
        for name, script in list(scripts.items()) * repeats:
            began = time.time()
            command = [sys.executable, "-c", script]
            done = subprocess.run(command, cwd=folder, capture_output=True, check=True)
            seconds[name].append(float(done.stdout.split()[-1]) - began)
    rows = ([name, f"{np.median(own):.2f}"] for name, own in seconds.items())
    print_table("From the start of Python", ["Until", "Seconds"], rows)


def growth(*, evaluations: Count = 1_000_000) -> None:
    """Time and peak memory of running, loading, resuming and reporting, at two sizes of run."""
    rows: dict[str, list[str]] = {step: [step] for step in ("run", "load", "resume", "report")}
    sizes = (evaluations // 10, evaluations)
    for size in sizes:
        with tempfile.TemporaryDirectory() as folder:
            for step, row in rows.items():
                with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
                    seconds, megabytes = fresh.submit(_measure, step, Path(folder), size).result()
                row.append(f"{seconds:.1f} s, {megabytes:,.0f} MB")
    print_table(
        "Inline, d = 10", ["Step", *(f"{size:,} evaluations" for size in sizes)], rows.values()
    )


def _measure(step: str, folder: Path, size: int) -> tuple[float, float]:
    began = time.perf_counter()
    if step == "load":
        len(islands.load(folder).history)
    elif step == "report":
        islands.load(folder).report()
    else:
        budget = size + size // 100 * (step == "resume")
        options: dict[str, Any] = UNRECORDED | {"backend": "inline", "run_dir": folder}
        islands.minimize(square, BOX, budget=budget, **options)
    return time.perf_counter() - began, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def _scipy_de(budget: int, vectorized: bool) -> int:
    from scipy.optimize import differential_evolution

    objective = (lambda x: squares(x.T)) if vectorized else square
    options = {"vectorized": True, "updating": "deferred"} if vectorized else {}
    # A negative tolerance keeps it going when it has converged.
    limits = {"maxiter": budget // DE_POPULATION, "tol": 0, "atol": -1, "polish": False}
    return DE_POPULATION * (
        1 + differential_evolution(objective, BOX, rng=7, **limits, **options).nit
    )


def _pygmo(budget: int) -> int:
    import pygmo

    class Square:
        def fitness(self, x: Floats) -> list[float]:
            return [square(x)]

        def get_bounds(self) -> list[tuple[float, ...]]:
            return list(zip(*BOX, strict=True))

    method = pygmo.algorithm(pygmo.sade(gen=budget // 50, ftol=0, xtol=0, seed=7))
    return method.evolve(pygmo.population(Square(), 50, seed=7)).problem.get_fevals()


def _mealpy(budget: int) -> int:
    from mealpy import BSO, FloatVar

    low, high = zip(*BOX, strict=True)
    problem = {"bounds": FloatVar(low, high), "minmax": "min", "obj_func": square, "log_to": None}
    method = BSO.OriginalBSO(epoch=max(budget // 100, 1), pop_size=100)
    method.solve(problem, seed=7)
    return method.nfe_counter
