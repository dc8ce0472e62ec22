"""An external program as the objective."""

import copy
import json
import os
import shlex
import shutil
import socket
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path, PurePath
from typing import Any, Self

from islands.errors import InputError, brief
from islands.problem.arguments import flattened
from islands.problem.command.folders import MAX_KEPT_FOLDERS, Folders, remove
from islands.problem.command.inputs import Inputs, is_inside, to_bytes
from islands.problem.command.options import Options
from islands.problem.command.output import OutputParser
from islands.problem.command.placeholders import INACTIVE, Placeholders
from islands.problem.command.process import STDERR, STDOUT, CommandError, execute, tail
from islands.problem.parameters import label
from islands.validation import checked

# The placeholder for the folder that relative paths start from.
HERE = "here"

PathLike = str | os.PathLike[str]


class Command:
    """A program that is run for each point, with no shell, in a private folder.

    >>> islands.Command(["./simulate", "--rate", "{rate}"])  # doctest: +SKIP

    `{name}` stands for a parameter in `args`, in `env` and in the `templates`; `params_file` names
    a JSON file that gets them all. `files` are copied as they are. The value is the last line of
    standard output, or of the file `output`, unless `value` gives its label; `constraints` and
    `extras` are found by their labels too. `residuals` names a file of numbers that the program
    writes. With several objectives, `value` has a label for each, or the last line has a number
    for each. docs/external-programs.md has the details.
    """

    def __init__(
        self,
        args: str | Sequence[PathLike],
        *,
        templates: Sequence[PathLike] | Mapping[str, PathLike] = (),
        files: Sequence[PathLike] | Mapping[str, PathLike] = (),
        params_file: str | None = None,
        stdin: str | None = None,
        env: Mapping[str, str] | None = None,
        output: str | None = None,
        value: str | Sequence[str] | Mapping[str, str] | None = None,
        constraints: Sequence[str] = (),
        residuals: str | None = None,
        extras: Mapping[str, str] | None = None,
        base: PathLike = ".",
    ) -> None:
        given = {"args": args, "templates": templates, "files": files, "params_file": params_file}
        given |= {"stdin": stdin, "env": env or {}, "output": output, "value": value}
        given |= {"constraints": constraints, "residuals": residuals, "extras": extras or {}}
        self._options = options = checked(Options, given, prefix="command.")
        self._base = Path(base).expanduser().resolve()
        inputs = Inputs(self._base)
        inputs.add(options.templates, template=True)
        inputs.add(options.files, template=False)
        self._args = [self._locate(place, arg, inputs) for place, arg in enumerate(options.args)]
        if options.stdin and options.stdin != options.params_file:
            inputs.need(options.stdin)
        self.inputs = inputs.files
        for written in map(PurePath, filter(None, [options.output, options.residuals])):
            # Left over from a run by hand, it would pass for the answer of a program that failed.
            stale = self.inputs.get(written)
            if stale and not stale.template:
                del self.inputs[written]
        self._parser = OutputParser(options)
        self._folders = Folders(None)
        self._names: list[str] = []

    @classmethod
    def from_table(cls, table: dict[str, Any], base: Path) -> Self:
        """From an experiment file's [command] table, whose paths are relative to `base`."""
        checked(Options, table, prefix="command.")
        return cls(**table, base=base)

    @property
    def name(self) -> str:
        return PurePath(self._args[0]).name

    def prepare(
        self, names: list[str], run_dir: Path | None, objectives: Iterable[str] = ()
    ) -> Self:
        """Check it against the space's names, before the run. The result goes to the workers."""
        placeholders, options = Placeholders(names), self._options
        if placeholders.used_in(self._args[0]):
            raise InputError("command: the program itself cannot be a parameter; use a script")
        self._check_program()
        templates = (file.text for file in self.inputs.values() if file.template)
        used = set().union(
            *map(placeholders.used_in, [*self._args, *options.env.values(), *templates])
        )
        if not options.params_file and (unused := [name for name in names if name not in used]):
            raise InputError(
                f"command: the program is never given {brief(unused)}. Write {{{unused[0]}}} in "
                "args, env or one of the templates, or name a params_file"
            )
        prepared = copy.copy(self)
        prepared._folders, prepared._names = Folders(run_dir), names
        prepared._parser = OutputParser(options, tuple(objectives))
        prepared._parser.check()
        return prepared

    def tidy(self) -> None:
        """After the run, put away the folders of evaluations that were cut short."""
        self._folders.sweep()

    def __call__(self, params: Any) -> dict[str, Any]:
        if not isinstance(params, Mapping):
            params = {f"x{axis}": float(number) for axis, number in enumerate(params)}
        folder = self._folders.new()
        try:
            args, env = self._set_up(folder, params)
            try:
                execute(args, folder, env, self._options.stdin)
                returned = self._parser.read(folder)
            except CommandError as error:
                raise CommandError(self._explain(error, args, folder)) from None
        except BaseException as error:
            if folder.exists():
                self._folders.keep(folder, "failed" if isinstance(error, Exception) else "killed")
            raise
        if self._parser.is_finite(returned):
            remove(folder)
        else:
            self._folders.keep(folder, "failed")
        return returned

    def __repr__(self) -> str:
        return f"Command({self._options.args!r})"

    def _locate(self, place: int, arg: str, inputs: Inputs) -> str:
        """An argument that names a file by a relative path must work in the private folder too."""
        on_search_path = place == 0 and "/" not in arg
        options = self._options
        if on_search_path or arg in (options.params_file, options.output, options.residuals):
            return arg
        if PurePath(arg).is_absolute() or not os.path.isfile(self._base / arg):  # noqa: PTH113
            return arg
        # A link such as .venv/bin/python finds its libraries from where it lies.
        if not is_inside(arg) or (place == 0 and (self._base / arg).is_symlink()):
            return os.path.normpath(self._base / arg)
        inputs.need(arg)
        return arg

    def _check_program(self) -> None:
        program = self._args[0].replace(f"{{{HERE}}}", str(self._base))
        if "/" in program and (copied := self.inputs.get(PurePath(program))):
            if not copied.executable:
                raise InputError(f"command: {program} is not executable")
            return
        search_path = self._options.env.get("PATH", "").replace(f"{{{HERE}}}", str(self._base))
        if not shutil.which(program, path=search_path or None):
            hint = (
                f"; did you mean ./{program}?"
                if is_inside(program) and (self._base / program).is_file()
                else ""
            )
            raise InputError(f"command: found no program {program!r} that can be run{hint}")

    def _set_up(self, folder: Path, params: Mapping[str, Any]) -> tuple[list[str], dict[str, str]]:
        """Write the input files, and give the arguments and the additions to the environment."""
        values = {HERE: self._base} | dict.fromkeys(self._names, INACTIVE) | flattened(dict(params))
        fill = Placeholders(values).fill
        for name, file in self.inputs.items():
            content = file.content
            if file.template:
                content = to_bytes(fill(file.text, values))
            _write(folder / name, content, file.executable)
        if self._options.params_file:
            text = json.dumps(dict(params), default=label)
            _write(folder / self._options.params_file, text.encode(), executable=False)
        env = {name: fill(text, values) for name, text in self._options.env.items()}
        return [fill(arg, values) for arg in self._args], env

    def _explain(self, error: CommandError, args: list[str], folder: Path) -> str:
        """Keep a failure's folder, and say all that is known of the failure."""
        lines = [f"{self.name} {error}", f"Command: {shlex.join(args)}"]
        for title, name in (("output", STDOUT), ("error output", STDERR)):
            if text := tail(folder / name):
                lines += [f"The end of its {title}:", text]
        if kept := self._folders.keep(folder, "failed"):
            return "\n".join([*lines, f"Its folder is kept on {socket.gethostname()}: {kept}"])
        return "\n".join([*lines, f"Only the first {MAX_KEPT_FOLDERS} failures' folders are kept."])


def _write(path: Path, content: bytes, executable: bool) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    if executable:
        path.chmod(0o700)
