"""Where the package keeps its sources and native libraries."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent.parent

LIB = _PACKAGE / "lib"
# An installed package holds a copy of the sources; in a checkout they lie beside it.
CSRC = _PACKAGE / "csrc" if (_PACKAGE / "csrc").is_dir() else _PACKAGE.parent / "csrc"
