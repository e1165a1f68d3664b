"""Spares a cell's `eval(line)` and `literal_eval(line)` the compiling, where the line is a row of data.

The call itself is still made, from the notebook's own frame. Only its first argument is exchanged, for one
that gives the same row at once.
"""

import ast
import builtins
from typing import Any

from grader.execution.kernel.rows import Rows

_HOOK = "__precompiled__"
_CONSTANT = compile("None", "<string>", "eval")
_EVAL, _LITERAL_EVAL = eval, ast.literal_eval
_for_eval, _for_literal_eval = Rows(as_constants=True), Rows(as_constants=False)


def install() -> None:
    setattr(builtins, _HOOK, _precompiled)


def rewrite(tree: ast.AST) -> None:
    """`eval(line)` becomes `eval(__precompiled__(eval, line))`."""
    for node in list(ast.walk(tree)):
        match node:
            case ast.Call(
                ast.Name("eval" | "literal_eval")
                | ast.Attribute(ast.Name("ast"), "literal_eval") as function,
                [source, *_],
            ) if not isinstance(source, ast.Starred):
                hook = ast.copy_location(ast.Name(_HOOK, ast.Load()), node)
                node.args[0] = ast.copy_location(ast.Call(hook, [function, source], []), node)


def _precompiled(function: Any, source: Any) -> Any:
    if function is _EVAL and type(source) in (str, bytes) and (row := _for_eval.read(source)):
        return _CONSTANT.replace(co_consts=(row,))
    if function is _LITERAL_EVAL and type(source) is str and (row := _for_literal_eval.read(source)):
        return ast.Constant(row)  # type: ignore[arg-type]
    return source
