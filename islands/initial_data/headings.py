"""Which heading means what."""

import re
from collections.abc import Iterable, Sequence

from islands.errors import InputError, brief
from islands.problem.space import Space

# The keys of a table's columns.
ID, VALUE, STATUS = "id", "value", "status"
STATE = "state"  # Optuna's and Ax's status, but a common heading for other things too
CONSTRAINTS, RESIDUALS = "constraints", "residuals"  # all of them, in one cell
PARAMETER_PREFIX, CONSTRAINT_PREFIX, EXTRA_PREFIX = "params.", "constraints.", "extras."
OBJECTIVE_PREFIX = "objectives."

_OPTUNA_PREFIX, _OPTUNA_OBJECTIVE_PREFIX = "params_", "values_"
_KEYS = {
    **{key: key for key in (VALUE, STATUS, STATE, CONSTRAINTS, RESIDUALS)},
    **{"trial_status": STATE, "system_attrs_constraints": CONSTRAINTS},
}
_NUMBERED_CONSTRAINT = re.compile(r"constraints?[._]?(\d{1,6})")
_NAMED_CONSTRAINT = re.compile(r"(?:constraints?\.|system_attrs_constraints:)(.+)", re.IGNORECASE)


class Headings:
    """Matches headings exactly where it can, and else apart from letter case and spacing."""

    def __init__(self, space: Space, objectives: Iterable[str] = ()) -> None:
        self.space, self.objectives = space, list(objectives)
        self.value_keys = [OBJECTIVE_PREFIX + name for name in self.objectives] or [VALUE]
        always = (field for field, _ in space.fields if field.varies and not field.condition)
        self.required = [PARAMETER_PREFIX + field.name for field in always]
        self._folded: dict[str, str | None] = {}
        for name in space.parameters:
            # Parameters such as k and K can only be told apart by their exact names.
            self._folded[fold(name)] = None if fold(name) in self._folded else name

    def match(self, headings: Sequence[str]) -> dict[str, list[int]]:
        """For each key, the places of the headings that fit it best."""
        headings = [heading.strip() for heading in headings]
        prefix = self._prefix(headings)
        fits: dict[str, dict[bool, list[int]]] = {}
        for place, heading in enumerate(headings):
            name = self._parameter(heading, prefix)
            if key := PARAMETER_PREFIX + name if name else self._other_key(heading, prefix):
                exact = heading in (key.removeprefix(OBJECTIVE_PREFIX), name, f"{prefix}{name}")
                fits.setdefault(key, {}).setdefault(exact, []).append(place)
        return {key: places[max(places)] for key, places in fits.items()}

    def missing(self, matched: dict[str, list[int]]) -> list[str]:
        return [key for key in self.required if key not in matched]

    def choose(self, source: str, headings: Sequence[str]) -> tuple[dict[str, int], list[str]]:
        """The place of each key's column, and the headings that are ignored."""
        matched = self.match(headings)
        if missing := self.missing(matched):
            kind = "for the parameter " * missing[0].startswith(PARAMETER_PREFIX)
            raise InputError(
                f"{source} has no column {kind}{heading_of(missing[0])!r}"
                f"{f' and {len(missing) - 1} more' if missing[1:] else ''}; "
                f"its headings are {brief(list(headings))}"
            )
        for key, places in matched.items():
            if len(places) > 1:
                raise InputError(f"{source} has {len(places)} columns for {key!r}; keep one")
        chosen = {key: places[0] for key, places in matched.items()}
        used = set(chosen.values())
        ignored = [h for place, h in enumerate(headings) if place not in used and h.strip()]
        several = [h for h in ignored if h.startswith(_OPTUNA_OBJECTIVE_PREFIX)]
        if len(several) < 2 or chosen.keys() >= set(self.value_keys):
            return chosen, ignored
        numbered = [f"{_OPTUNA_OBJECTIVE_PREFIX}{place}" for place in range(len(self.objectives))]
        if sorted(several) != numbered:
            advice = "give objectives, or rename the one that is to be optimized to 'value'"
            if self.objectives:
                advice = f"rename those that are to be optimized to {self.objectives}"
            raise InputError(f"{source} has several objectives, {brief(several)}: {advice}")
        in_order = dict(zip(self.value_keys, map(headings.index, numbered), strict=True))
        return in_order | chosen, [h for h in ignored if h not in several]

    def _prefix(self, headings: list[str]) -> str:
        """Where parameters have one, a bare name is another column even if a parameter has it."""
        if any(fold(heading).startswith(PARAMETER_PREFIX) for heading in headings):
            return PARAMETER_PREFIX
        others = (heading for heading in headings if heading not in self.space.parameters)
        is_optuna = any(self._parameter(heading, _OPTUNA_PREFIX) for heading in others)
        return _OPTUNA_PREFIX if is_optuna else ""

    def _parameter(self, heading: str, prefix: str) -> str | None:
        if not fold(heading).startswith(prefix):
            return None
        bare = heading[len(prefix) :]
        exact = (name for name in (heading, bare) if name in self.space.parameters)
        return next(exact, self._folded.get(fold(bare)))

    def _other_key(self, heading: str, prefix: str) -> str | None:
        if name := self._objective(heading):
            return OBJECTIVE_PREFIX + name
        if numbered := _NUMBERED_CONSTRAINT.fullmatch(fold(heading)):
            return f"{CONSTRAINT_PREFIX}{int(numbered[1])}"
        if named := _NAMED_CONSTRAINT.fullmatch(heading):
            return CONSTRAINT_PREFIX + named[1]
        key = _KEYS.get(fold(heading))
        if prefix == _OPTUNA_PREFIX and heading.startswith("value_"):  # with the metric's name
            key = VALUE
        return None if self.objectives and key in (VALUE, RESIDUALS) else key

    def _objective(self, heading: str) -> str | None:
        forms = heading, heading.removeprefix(_OPTUNA_OBJECTIVE_PREFIX)
        exact = [name for name in forms if name in self.objectives]
        alike = [name for name in self.objectives if fold(name) in map(fold, forms)]
        return exact[0] if exact else alike[0] if len(alike) == 1 else None


class TrialHeadings(Headings):
    """Of the file that `islands ask` writes and `islands tell` reads. Every column is kept."""

    def __init__(self, space: Space, objectives: Iterable[str] = ()) -> None:
        super().__init__(space, objectives)
        self.required = [ID, *self.value_keys]

    def of_parameters(self) -> list[str]:
        """Their names, with a prefix if one could be taken for another column."""
        names = list(self.space.parameters)
        keys = (self._other_key(name, "") or "" for name in names)
        clear = all(key.startswith(EXTRA_PREFIX) for key in keys) and not self._prefix(names)
        return names if clear else [PARAMETER_PREFIX + name for name in names]

    def _other_key(self, heading: str, prefix: str) -> str | None:
        if fold(heading) == ID:
            return ID
        return super()._other_key(heading, prefix) or (heading and EXTRA_PREFIX + heading)


def heading_of(key: str) -> str:
    """As a user would write it."""
    return key.removeprefix(
        PARAMETER_PREFIX if key.startswith(PARAMETER_PREFIX) else OBJECTIVE_PREFIX
    )


def fold(text: str) -> str:
    return re.sub(r"[\s_-]+", "_", text.strip().casefold())
