"""Himmelblau's four minima, and the 2-D Rastrigin function's near-best ones. Draws optima.png.

python examples/all_optima.py
"""

import numpy as np
from matplotlib.figure import Figure

import islands


def himmelblau(x):
    return (x[0] ** 2 + x[1] - 11) ** 2 + (x[0] + x[1] ** 2 - 7) ** 2


def rastrigin(x):
    return sum(v**2 + 10 - 10 * np.cos(2 * np.pi * v) for v in x)


def draw(axes, title, objective, edge, result):
    grid = np.meshgrid(*[np.linspace(-edge, edge, 400)] * 2)
    axes.contourf(*grid, np.log1p(objective(grid)), levels=20, cmap="Blues_r")
    evaluated = result.history
    axes.scatter(evaluated["params.x0"], evaluated["params.x1"], s=1, color="0.3", alpha=0.4)
    axes.scatter(*np.transpose([o.x for o in result.optima]), color="orange", edgecolor="black")
    axes.set(title=f"{title}: {len(result.optima)} optima, {result.nfev:,} evaluations", aspect=1)


equal = islands.minimize(himmelblau, [(-6, 6)] * 2, budget=800, find="all")
near = islands.minimize(rastrigin, [(-5.12, 5.12)] * 2, budget=5000, find="all", tolerance=5.5)
for optimum in equal.optima + near.optima:
    print(optimum.x.round(4), f"{optimum.fun:.6f}", "" if optimum.converged else "(not converged)")

figure = Figure(figsize=(10, 5.3), layout="constrained")
left, right = figure.subplots(1, 2)
draw(left, "Himmelblau", himmelblau, 6, equal)
draw(right, "Rastrigin, within 5.5", rastrigin, 5.12, near)
figure.savefig("optima.png", dpi=100)
