"""The modules beside a spec that a notebook imports."""

import re
from pathlib import Path

from grader.model.notebook import Notebook

# Not `ast`: a cell may hold magics.
_IMPORT = re.compile(r"(?:^|[;:])[ \t]*(?:from[ \t]+(\w+)|import[ \t]+([\w., \t]+))", re.MULTILINE)


def imported_modules(notebook: Notebook, folder: Path) -> dict[str, bytes]:
    """Only what is imported goes along, since other files there may hold solutions."""
    found: dict[str, bytes] = {}
    sources = list(notebook.code().values())
    while sources:
        for name in imports(sources.pop()):
            for path in (folder / f"{name}.py", *sorted((folder / name).glob("**/*.py"))):
                relative = path.relative_to(folder).as_posix()
                if path.is_file() and relative not in found:
                    found[relative] = path.read_bytes()
                    sources.append(found[relative].decode(errors="replace"))
    return found


def imports(source: str) -> list[str]:
    items = [item for module, listed in _IMPORT.findall(source) for item in (module or listed).split(",")]
    return [name[0] for item in items if (name := re.search(r"\w+", item))]
