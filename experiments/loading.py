"""Loads what "file.py:name" or "package.module:name" stands for."""

import functools
import importlib
import importlib.machinery
import importlib.util
import sys
import traceback
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any

import islands
from islands.backends import HIDDEN
from islands.errors import InputError, brief, unknown

# Users have folders and files with these names too.
COMMON_NAMES = ("algorithms", "experiments")
HOME = Path(__file__).resolve().parents[1]
_added: list[Path] = []  # to sys.path, by this module


def load(reference: Any, folder: Path, key: str) -> Any:
    """Files and modules are looked for in `folder`. `key` names the setting in messages."""
    where, _, name = str(reference).rpartition(":")
    if not (isinstance(reference, str) and where and name):
        raise InputError(
            f"{key} = {brief(reference)}: should be 'file.py:function' or 'package.module:function'"
        )
    file = (folder / Path(where).expanduser()).resolve() if where.endswith(".py") else None
    if file and not file.is_file():
        raise InputError(f"{key} = {reference!r}: there is no file {file}")
    try:
        with _importing_from(file.parent if file else folder, folder):
            module = _run_file(file) if file else importlib.import_module(where)
    except (Exception, SystemExit) as error:
        raise InputError(f"{key} = {reference!r} does not load:\n{_own_traceback(error)}") from None
    try:
        return functools.reduce(getattr, name.split("."), module)
    except AttributeError:
        public = [n for n, value in vars(module).items() if callable(value) and n[0] != "_"]
        raise InputError(f"{key} = {reference!r}: {unknown('name', name, public)}") from None


def _run_file(file: Path) -> ModuleType:
    name = file.stem
    if getattr(sys.modules.get(name), "__file__", None) == str(file):
        return sys.modules[name]
    if name in sys.modules or name in COMMON_NAMES or not name.isidentifier():
        name = f"user_{zlib.crc32(bytes(file)):x}"
    spec = importlib.util.spec_from_file_location(name, file)
    assert spec and spec.loader
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except BaseException:
        del sys.modules[name]
        raise
    return module


@contextmanager
def _importing_from(*folders: Path) -> Iterator[None]:
    """Put `folders` on the path. Meanwhile, the user's modules hide ours of the same name."""
    for public in islands.__all__:  # they must be bound before our packages are hidden
        getattr(islands, public)
    own = [
        folder
        for folder in dict.fromkeys(folders)
        if not folder.is_relative_to(HOME / "experiments")
    ]
    _move_to(own)
    taken = [
        name for name in COMMON_NAMES for folder in own if folder != HOME and _has(folder, name)
    ]

    def take_out() -> dict[str, ModuleType]:
        return {n: sys.modules.pop(n) for n in list(sys.modules) if n.partition(".")[0] in taken}

    ours = take_out()
    try:
        for name in taken:
            _claim_plain_folder(name, own)
        yield
    finally:
        sys.modules.update({HIDDEN + name: module for name, module in take_out().items()} | ours)


def _move_to(folders: list[Path]) -> None:
    """Forget the modules of folders that were loaded from before: these may have the same names."""
    if not set(folders) <= set(_added):
        for left in set(_added) - set(folders):
            for name, module in list(sys.modules.items()):
                file = Path(getattr(module, "__dict__", {}).get("__file__") or "")
                top = left / name.removeprefix(HIDDEN).partition(".")[0]
                if file == Path(f"{top}.py") or top in file.parents:
                    del sys.modules[name]
            _added.remove(left)
            sys.path[:] = [entry for entry in sys.path if entry != str(left)]
    new = [folder for folder in folders if str(folder) not in sys.path and folder != HOME]
    _added.extend(new)
    sys.path[:0] = map(str, new)


def _has(folder: Path, name: str) -> bool:
    return (folder / f"{name}.py").is_file() or any((folder / name).glob("*.py"))


def _claim_plain_folder(name: str, folders: list[Path]) -> None:
    """A folder with no __init__.py would lose to our package, wherever it is on the path."""
    spec = importlib.machinery.PathFinder.find_spec(name, list(map(str, folders)))
    if spec and spec.origin is None:
        spec.submodule_search_locations = list(spec.submodule_search_locations or ())
        sys.modules[name] = importlib.util.module_from_spec(spec)


def _own_traceback(error: BaseException) -> str:
    summary = traceback.TracebackException.from_exception(error)
    frames = [f for f in summary.stack if f.filename != __file__ and "importlib" not in f.filename]
    summary.stack = traceback.StackSummary.from_list(frames)
    return "".join(summary.format()).rstrip()
