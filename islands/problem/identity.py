"""Recognises an objective again, by its name and source, when a run is resumed."""

import ast
import functools
import hashlib
import inspect
import itertools
import linecache
from types import CodeType
from typing import Any

from islands.problem.command import Command
from islands.problem.parameters import label


def identify(objective: Any) -> dict[str, str]:
    name, source = _name_and_source(objective)
    digest = hashlib.sha256(source.encode(errors="backslashreplace")).hexdigest()
    return {"name": name, "source": digest[:16]}


def _name_and_source(objective: Any) -> tuple[str, str]:
    if isinstance(objective, Command):
        return objective.name, objective.source()
    if isinstance(objective, functools.partial):
        name, source = _name_and_source(objective.func)
        bound = [*objective.args, *itertools.chain(*objective.keywords.items())]
        return name, source + repr([value for value in bound if label(value) is value])
    function = inspect.unwrap(objective)
    name = getattr(function, "__name__", type(function).__name__)
    code = getattr(function, "__code__", None) or getattr(function.__call__, "__code__", None)
    return name, _source(code) if code else ""


def _source(code: CodeType) -> str:
    """The function's own text, without comments, layout or the rest of a lambda's line."""
    try:
        tree = ast.parse("".join(linecache.getlines(code.co_filename)))
    except SyntaxError:  # a notebook cell with magics
        return _compiled(code)
    spans = [span for span in code.co_positions() if span[2] or span[3]]
    line, _, column, _ = spans[-1] if spans else (code.co_firstlineno, 0, 0, 0)
    around = [
        node
        for node in ast.walk(tree)
        if isinstance(node, ast.FunctionDef | ast.Lambda)
        and getattr(node, "name", "<lambda>") == code.co_name
        and (node.lineno, node.col_offset)
        <= (line, column)
        <= (node.end_lineno, node.end_col_offset)
    ]
    return ast.unparse(around[-1]) if around else _compiled(code)


def _compiled(code: CodeType) -> str:
    """Stands in for source that was typed at a prompt."""
    constants = [_compiled(c) if isinstance(c, CodeType) else label(c) for c in code.co_consts]
    return repr((code.co_code, code.co_names, constants))
