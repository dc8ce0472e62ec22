"""The cheapest cantilever of tubes that carries 2 kN at 1.5 m: real, whole and chosen parameters.

python examples/design_beam.py
"""

import math

import islands

LOAD, LENGTH = 2000, 1.5  # N, m
MOST_SAG, MOST_MASS, MOST_SLENDERNESS = 0.02, 7, 50  # m, kg, diameter over wall
# Stiffness and allowed stress in Pa, density in kg/m^3, and price for a kg.
MATERIALS = {
    "steel": (210e9, 160e6, 7850, 1.2),
    "aluminium": (70e9, 110e6, 2700, 4.0),
    "titanium": (114e9, 500e6, 4430, 35.0),
}


def design(p):
    stiffness, strength, density, price = MATERIALS[p["material"]]
    outer, inner = p["diameter"], p["diameter"] - 2 * p["wall"]
    inertia = p["tubes"] * math.pi * (outer**4 - inner**4) / 64
    mass = p["tubes"] * math.pi * (outer**2 - inner**2) / 4 * LENGTH * density
    sag = LOAD * LENGTH**3 / (3 * stiffness * inertia)
    stress = LOAD * LENGTH * outer / (2 * inertia)
    slenderness = outer / p["wall"]
    constraints = {  # each is met at <= 0
        "sag": sag / MOST_SAG - 1,
        "stress": stress / strength - 1,
        "mass": mass / MOST_MASS - 1,
        "slenderness": slenderness / MOST_SLENDERNESS - 1,
    }
    return {"value": price * mass, "constraints": constraints, "mass": mass}


space = {
    "diameter": (0.03, 0.11),
    "wall": islands.Float(0.0005, 0.01, log=True),
    "tubes": islands.Int(1, 4),
    "material": islands.Choice(list(MATERIALS)),
}
result = islands.minimize(design, space, budget=2000)
print(result.x, result.fun, "feasible" if result.success else "infeasible")
