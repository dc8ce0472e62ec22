"""A PID controller for four tanks in series: quick to reject a disturbance, and robust.

No setting is best in both, so this finds the front between them.

python examples/tune_controller.py
"""

import numpy as np
from numpy.polynomial import Polynomial
from scipy import signal

import islands

s = Polynomial([0, 1])
LAGS = (1 + s) ** 4  # the process is 1 / LAGS, with time in minutes
MINUTES, FREQUENCIES = np.linspace(0, 150, 1500), 1j * np.geomspace(0.01, 100, 1000)
MOST_SENSITIVITY, MOST_NOISE_GAIN, FILTER_RATIO = 2.5, 30, 10


def closed_loop(p):
    lag = 1 + p["derivative_time"] / FILTER_RATIO * s
    integral, derivative = p["integral_time"] * s, p["derivative_time"] * s
    above, below = p["gain"] * ((1 + integral) * lag + integral * derivative), integral * lag
    characteristic = below * LAGS + above
    constraints = {
        "stable": characteristic.roots().real.max(),
        "noise": p["gain"] * (1 + FILTER_RATIO) / MOST_NOISE_GAIN - 1,
    }
    if constraints["stable"] > 0:  # there is nothing worth simulating
        return {"constraints": constraints}
    # The lower the peak of the sensitivity, the further the process may be from its model.
    sensitivity = np.abs((below * LAGS)(FREQUENCIES) / characteristic(FREQUENCIES)).max()
    _, level = signal.step((below.coef[::-1], characteristic.coef[::-1]), T=MINUTES)
    return {
        "deviation": np.trapezoid(np.abs(level), MINUTES),  # after a step in the inflow
        "sensitivity": sensitivity,
        "constraints": constraints | {"robust": sensitivity - MOST_SENSITIVITY},
    }


space = {
    "gain": islands.Float(0.1, 10, log=True),
    "integral_time": islands.Float(0.5, 10, log=True),
    "derivative_time": islands.Float(0.1, 5, log=True),
}
result = islands.minimize(closed_loop, space, objectives=["deviation", "sensitivity"], budget=300)
front = result.front.filter(regex="deviation|sensitivity|params")
print(front.iloc[:: len(front) // 10 + 1].to_string(index=False))
print(
    "The quickest with a sensitivity up to 1.4:",
    front.query("sensitivity <= 1.4").iloc[0],
    sep="\n",
)
