"""The parameters as users name them: where each lies, and how it moves with the others held."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from islands.algorithms.core.domain import DiscreteAxis, Floats, Ints
from islands.problem.arguments import Field
from islands.problem.parameters import Choice, Float, Int
from islands.problem.simplex import Simplex
from islands.problem.space import Space

MOST_COLUMNS = 12  # for one category


@dataclass(frozen=True, eq=False)
class Variable:
    """An axis, or a mixture's last share. A position runs from 0 to 1 between its bounds."""

    space: Space
    field: Field
    parameter: Float | Int | Choice

    @property
    def name(self) -> str:
        """As in the history, where branches may share it."""
        return self.field.name

    @property
    def label(self) -> str:
        return self.name if self.field.axis is None else list(self.space.free)[self.field.axis]

    @cached_property
    def discrete(self) -> DiscreteAxis | None:
        return next((axis for axis in self.space.discrete if axis.axis == self.field.axis), None)

    @property
    def categorical(self) -> bool:
        return bool(self.discrete and not self.discrete.ordered)

    @cached_property
    def simplex(self) -> Simplex | None:
        own = (simplex for simplex in self.space.simplices if self.field.axis in simplex.axes)
        return self.field.simplex or next(own, None)

    def coordinates(self, x: Floats) -> Floats:
        """Values, or a choice's indices; NaN where it is not active."""
        return self.field.simplex.remainder(x) if self.field.simplex else x[:, self.field.axis]

    def ordinates(self, x: Floats) -> Floats:
        """Coordinates that rise with the position: for numbers in a `Choice`, their ranks."""
        coordinates = self.coordinates(x)
        if not isinstance(self.parameter, Choice):
            return coordinates
        ranks = self.order.argsort()[np.nan_to_num(coordinates).astype(int)]
        return np.where(np.isnan(coordinates), np.nan, ranks)

    @cached_property
    def order(self) -> Ints:
        """A choice's indices, as they lie along its axis."""
        assert isinstance(self.parameter, Choice)
        choices = list(self.parameter.choices)
        if self.categorical or not self.parameter.numeric:
            return np.arange(len(choices))
        return np.argsort(choices)

    def positions(self, points: Floats) -> Floats:
        """Of points in the unit cube."""
        if not self.simplex:
            return points[:, self.field.axis]
        x, (least, most) = np.zeros_like(points), self._reach
        self.simplex.decode(points, x)
        return (self.coordinates(x) - least) / (most - least)

    def moved(self, points: Floats, positions: Floats) -> Floats:
        """The other shares of a mixture keep their proportions, as far as their bounds allow."""
        moved = points.copy()
        if not (simplex := self.simplex):
            moved[:, self.field.axis] = positions
            return moved
        x, (least, most) = np.zeros_like(points), self._reach
        simplex.decode(points, x)
        low, high = np.array(simplex.low), np.array(simplex.high)
        others, own = np.arange(len(low)) != self._place, least + positions * (most - least)
        shares = np.column_stack([x[:, simplex.axes], simplex.remainder(x)])
        spare = (simplex.total - own - low[others].sum())[:, None]
        parts = np.minimum(spare * _normalized((shares - low)[:, others]), (high - low)[others])
        excess = spare - parts.sum(axis=1, keepdims=True)
        shares[:, others] = low[others] + parts + excess * _normalized((high - low)[others] - parts)
        shares[:, self._place] = own
        x[:, simplex.axes] = shares[:, :-1]
        simplex.encode(x, moved)
        return moved

    @property
    def _place(self) -> int:
        assert self.simplex
        return (*self.simplex.axes, None).index(self.field.axis)

    @cached_property
    def _reach(self) -> tuple[float, float]:
        """A share's bounds, with those that the other shares' bounds imply."""
        simplex = self.simplex
        assert simplex
        low, high = simplex.low[self._place], simplex.high[self._place]
        least = max(low, simplex.total - sum(simplex.high) + high)
        return least, max(min(high, simplex.total - sum(simplex.low) + low), least + 1e-300)


class Variables(list[Variable]):
    def __init__(self, space: Space) -> None:
        self.space = space
        fields = (pair for pair in space.fields if pair[0].varies)
        super().__init__(Variable(space, field, leaf) for field, leaf in fields)  # type: ignore[arg-type]

    def features(self, points: Floats) -> Floats:
        """What a model sees: positions, and for each category a column for each choice."""
        points = self.space.domain.round(points)
        columns = []
        for variable in self:
            if variable.categorical and (axis := variable.discrete):
                codes = axis.embedding(MOST_COLUMNS, np.random.default_rng(0))
                columns.append(codes[axis.cell(points)] / 2)
            else:
                columns.append(variable.positions(points))
        return np.column_stack(columns)


def _normalized(rows: Floats) -> Floats:
    rows = rows.clip(min=1e-15)
    return rows / rows.sum(axis=1, keepdims=True)
