"""An external program as the objective."""

import subprocess
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict


class Command(BaseModel):
    """A program that prints its value."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    args: list[str]

    @classmethod
    def from_table(cls, table: dict[str, Any], base: Path) -> Self:
        """From an experiment file's [command] table, whose paths are relative to `base`."""
        return cls(**table)

    @property
    def name(self) -> str:
        return Path(self.args[0]).name

    def source(self) -> str:
        """All that must stay the same for a run to be resumed."""
        return repr(self.args)

    def prepare(self, names: list[str], run_dir: Path | None) -> Self:
        """Check it against the space's names, before the run. The result goes to the workers."""
        return self

    def __call__(self, params: Any) -> Any:
        args = [arg.format_map(params) for arg in self.args]
        return float(subprocess.run(args, check=True, capture_output=True).stdout)
