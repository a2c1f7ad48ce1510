"""Mends users' sources in which a comment would swallow the next line.

In GBK and Shift-JIS a character can end in the byte of a backslash, and a compiler takes that for
a continuation. The files are found by their text and not by the preprocessor, since the swallowed
line may be an #include, or an #ifndef without which preprocessing fails.
"""

import functools
import json
import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from . import cache, host, layout
from .translate import encoded

_NOT_UTF8 = re.compile(r"[\udc80-\udcff]")
_FALSE_CONTINUATION = re.compile(r"^(?=.*//)(.*[^\0-\x7f])\\[ \t]*$", re.M)
_INCLUDE = re.compile(r'^[ \t]*#[ \t]*include\w*[ \t]*(["<])([^">\n\0]+)[">]', re.M)
_MACRO_FOR_HEADER = re.compile(r'^[ \t]*#[ \t]*define .*?(["<])([^">\n\0]+\.(?:h|hpp))[">]', re.M)


class Mended(NamedTuple):
    """What to give the compiler in place of some sources and their include folders."""

    sources: list[Path]
    folders: list[Path]


def line_directive(path: Path | str, line: int = 1) -> str:
    return f"#line {line} {json.dumps(os.fspath(path), ensure_ascii=False)}\n"


def mended_text(source: Path) -> tuple[str, bool]:
    """A source in which no comment swallows the next line, and whether any did."""
    text, count = source.read_text("utf-8-sig", "surrogateescape"), 0
    if text.startswith(("\udcff\udcfe", "\udcfe\udcff")):
        raise host.BuildError(f"{source} is in UTF-16, which compilers do not read: use UTF-8")
    if _NOT_UTF8.search(text):
        text, count = _FALSE_CONTINUATION.subn(r"\1", text)
    return line_directive(source.absolute()) + text, count > 0


def mended(sources: Sequence[Path], folders: Sequence[Path]) -> Mended:
    """The same paths, or those of a copy of all the files if any needs mending.

    The copy keeps each file's whole path, so that relative includes find each other's copies.
    """
    sources, folders = ([path.absolute() for path in paths] for paths in (sources, folders))
    texts = _reachable(sources, folders)
    faulty = [path for path, (_, is_mended) in texts.items() if is_mended]
    if not faulty:
        return Mended(sources, folders)
    for path in faulty:
        _warn(os.path.abspath(path))
    # The originals serve a header whose name only the preprocessor can work out.
    originals = [path.parent for path in sources if path in texts]

    def write(directory: Path) -> None:
        for folder in [*folders, *(path.parent for path in texts)]:
            _within(directory, folder).mkdir(parents=True, exist_ok=True)
        for path, (text, _) in texts.items():
            _within(directory, path).write_bytes(encoded(text))

    key = [*map(os.fsencode, folders), *(encoded(text) for text, _ in texts.values())]
    tree = cache.cached("source", key, write)
    return Mended(
        [_within(tree, path) if path in texts else path for path in sources],
        [*(path for folder in folders for path in (_within(tree, folder), folder)), *originals],
    )


def _reachable(sources: Sequence[Path], folders: Sequence[Path]) -> dict[Path, tuple[str, bool]]:
    """`mended_text` of all that the sources may include, but for our own headers."""
    texts: dict[Path, tuple[str, bool]] = {}
    waiting = list(sources)
    while waiting:
        path = waiting.pop()
        if path in texts or path.is_relative_to(layout.CSRC):
            continue
        texts[path] = mended_text(path)
        text = texts[path][0]
        for quote, name in _INCLUDE.findall(text) + _MACRO_FOR_HEADER.findall(text):
            beside = [path.parent] if quote == '"' else []
            places = (folder / name for folder in (*beside, *folders))
            waiting += [_tidied(place) for place in places if os.path.isfile(place)]
    return texts


def _tidied(path: Path) -> Path:
    """Without its "..", where no link gives that another meaning. Cycles of includes end so."""
    plain = Path(os.path.abspath(path))
    return plain if os.path.isfile(plain) and plain.samefile(path) else path.resolve()


def _within(tree: Path, path: Path) -> Path:
    return tree / os.path.abspath(path).lstrip("/")


@functools.cache
def _warn(path: str) -> None:
    print(f"{path}: warning: bisheng may misread its comments: use UTF-8", file=sys.stderr)
