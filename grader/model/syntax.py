"""Parses Python from many threads."""

import ast
import threading

# Some releases of CPython 3.11 and 3.12 count a tree's depth in a variable that all threads share, and raise
# SystemError if a finaliser lets another thread parse meanwhile.
_parsing = threading.RLock()


def parse_code(source: str, file_name: str = "<unknown>") -> ast.Module:
    with _parsing:
        return ast.parse(source, file_name)


def parse_expression(source: str) -> ast.expr:
    with _parsing:
        return ast.parse(source, mode="eval").body
