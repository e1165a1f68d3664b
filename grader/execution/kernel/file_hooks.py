"""Puts redirection behind the few functions through which every library reaches files and URLs."""

import builtins
import email
import genericpath
import io
import os
import sys
import urllib.request
import urllib.response
from collections.abc import Callable
from functools import wraps
from typing import Any

from grader.execution.data_names import Packing
from grader.execution.kernel.importing import after_import
from grader.execution.kernel.redirection import Redirection

_open, _stat = io.open, os.stat
_PACKING_BY_READER: dict[str, Packing] = {"gzip": "gz", "zipfile": "zip"}


def install(redirection: Redirection) -> None:
    _hook_open(redirection)
    _hook_folders(redirection)
    _hook_urls(redirection)
    # NumPy keeps a reference to the original `open`, and would copy a URL's content to a cache.
    after_import("numpy.lib._datasource", lambda module: _hook(module, "open", redirection.to_read))
    if sys.platform == "win32":
        # These bypass `os.stat` there.
        for name in ("exists", "isfile", "isdir"):
            setattr(os.path, name, getattr(genericpath, name))


def _hook(owner: Any, name: str, locate: Callable[[Any], Any]) -> None:
    original = getattr(owner, name)

    @wraps(original)
    def hooked(*args: Any, **options: Any) -> Any:
        if args and options.get("dir_fd") is None:
            args = (locate(args[0]), *args[1:])
        return original(*args, **options)

    replace(owner, name, hooked)


def replace(owner: Any, name: str, hooked: Callable[..., Any]) -> None:
    """Libraries look a function of `os` up in these sets to learn what it can do."""
    original = getattr(owner, name)
    setattr(owner, name, hooked)
    for supported in (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks):
        if original in supported:
            supported.add(hooked)


def _hook_open(redirection: Redirection) -> None:
    @wraps(_open)
    def hooked(file: Any, mode: str = "r", *args: Any, **options: Any) -> Any:
        caller = sys._getframe(1).f_globals.get("__name__", "")
        if set(mode) & set("wxa"):
            file = redirection.to_write(file, from_archive=caller == "zipfile")
        else:
            file = redirection.to_read(file, _PACKING_BY_READER.get(caller) if "b" in mode else "plain")
        return _open(file, mode, *args, **options)

    builtins.open = io.open = hooked


def _hook_folders(redirection: Redirection) -> None:
    for name in ("stat", "access", "listdir", "scandir"):
        _hook(os, name, redirection.to_inspect)
    _hook(os, "chdir", redirection.to_enter)
    remove, makedirs = os.remove, os.makedirs

    @wraps(remove)
    def remove_unless_data(path: Any, *, dir_fd: int | None = None) -> None:
        if dir_fd is not None or not redirection.means_data(path):
            remove(path, dir_fd=dir_fd)

    @wraps(makedirs)
    def make_unless_elsewhere(name: Any, *args: Any, **options: Any) -> None:
        if redirection.to_folder(name, missing=False) is name:
            makedirs(name, *args, **options)

    os.remove, os.makedirs = remove_unless_data, make_unless_elsewhere


def _hook_urls(redirection: Redirection) -> None:
    original = urllib.request.OpenerDirector.open

    @wraps(original)
    def hooked(self: Any, fullurl: Any, *args: Any, **options: Any) -> Any:
        url = getattr(fullurl, "full_url", fullurl)
        if not redirection.means_data(url):
            return original(self, fullurl, *args, **options)
        path = redirection.to_read(url)
        headers = email.message_from_string(f"Content-Length: {_stat(path).st_size}\n")
        return urllib.response.addinfourl(_open(path, "rb"), headers, url, 200)

    urllib.request.OpenerDirector.open = hooked  # type: ignore[method-assign]
