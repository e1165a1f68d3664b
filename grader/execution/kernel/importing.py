"""Adjusts a library when it is imported, so that it acts the same whether or not it was preloaded."""

import importlib.util
import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any


def after_import(name: str, adjust: Callable[[Any], None]) -> None:
    if name in sys.modules:
        adjust(sys.modules[name])
    else:
        sys.meta_path.insert(0, _Waiter(name, adjust))


class _Waiter:
    def __init__(self, name: str, adjust: Callable[[Any], None]) -> None:
        self._name, self._adjust = name, adjust
        self._searching = False

    def find_spec(self, name: str, *_: Any) -> ModuleSpec | None:
        if name != self._name or self._searching:
            return None
        self._searching = True
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self._searching = False
        if spec is None or spec.loader is None:
            return None
        execute = spec.loader.exec_module

        def execute_and_adjust(module: ModuleType) -> None:
            execute(module)
            self._adjust(module)

        spec.loader.exec_module = execute_and_adjust  # type: ignore[method-assign]
        return spec
