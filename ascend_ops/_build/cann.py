"""Finds CANN, and builds the Ascend kernels and their ACLNN stages with it."""

import os
import platform
import re
import shlex
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from . import cache, chips, host, vendor
from .host import BuildError
from .layout import CSRC, ascend_sources

# The first CANN release whose bisheng takes each architecture.
FIRST_RELEASES = {"dav-2201": (8, 5), "dav-3510": (9, 0)}
LIBRARY = "ascend_ops_kernels"
USUAL_PREFIXES = ("/usr/local/Ascend", "~/Ascend")

_PLATFORM = f"{platform.machine()}-linux"
# A release build as CANN's CMake modules make it, less the set-up for printf in kernels. Our
# kernels are checked with their own flags alone, so bisheng adds none.
_OWN_KERNEL_FLAGS = ["-DNDEBUG", "-DASCENDC_DUMP=0", "--cce-auto-sync=off"]


@dataclass(frozen=True)
class Cann:
    home: Path
    version: str | None
    bisheng: Path

    def require(self, release: tuple[int, int], purpose: str = "") -> None:
        """Refuses a CANN that is known to be older than `release`."""
        if self.version and tuple(map(int, re.findall(r"\d+", self.version)[:2])) < release:
            raise BuildError(
                f"{self.home} is CANN {self.version}, which is too old{purpose}: "
                f"install CANN {release[0]}.{release[1]} or later"
            )

    @property
    def cache_key(self) -> str:
        compiler = self.bisheng.stat()
        return f"{self!r} {compiler.st_size} {compiler.st_mtime}"

    @property
    def include_flags(self) -> list[str]:
        # The headers in aclnn/opdev include each other as opdev/...
        return [f"-I{self.home / folder}" for folder in ("include", "include/aclnn")]

    @property
    def library_flags(self) -> list[str]:
        return [f"-L{self.home / 'lib64'}", "-lascendcl", "-lnnopbase"]


def find() -> Cann:
    """The CANN whose set_env.sh has been sourced. Raises BuildError with the cause and the cure."""
    if not os.environ.get("ASCEND_HOME_PATH"):
        raise BuildError(why_not_set_up())
    home = Path(os.environ["ASCEND_HOME_PATH"]).resolve()
    if not (home / "include" / "acl" / "acl.h").exists():
        raise BuildError(
            f"ASCEND_HOME_PATH is {home}, which has no include/acl/acl.h: install the CANN "
            "toolkit (the runtime alone cannot compile kernels) and source its set_env.sh"
        )
    # Its own compiler comes first, in case PATH leads to another installation's.
    places = [home / _PLATFORM / "ccec_compiler" / "bin", home / "bin", *os.get_exec_path()]
    compiler = shutil.which("bisheng", path=os.pathsep.join(map(str, places)))
    toolkit = Cann(home, _version(home), Path(compiler or ""))
    toolkit.require(min(FIRST_RELEASES.values()))
    if compiler is None:
        raise BuildError(
            f"the bisheng compiler is neither in {places[0]} nor on PATH: "
            "install the whole CANN toolkit and source its set_env.sh"
        )
    return toolkit


def why_not_set_up() -> str:
    """What to tell someone whose environment names no CANN."""
    for prefix in USUAL_PREFIXES:
        for name in ("cann", "ascend-toolkit"):
            script = os.path.expanduser(f"{prefix}/{name}/set_env.sh")
            if os.path.exists(script):
                return f"CANN's environment is not set up: source {shlex.quote(script)}"
    return (
        "CANN was not found: install the CANN toolkit, 8.5 or later, and source its set_env.sh. "
        "`python -m ascend_ops simulate` needs no CANN"
    )


def _version(home: Path) -> str | None:
    records = ["ascend_toolkit_install.info", f"{_PLATFORM}/ascend_toolkit_install.info"]
    for record in (*records, "share/info/asc-devkit/version.info", "compiler/version.info"):
        try:
            text = (home / record).read_text(errors="replace")
        except OSError:
            continue
        if found := re.search(r"^version=\"?(\d+\.\d+[\w.-]*)", text, re.MULTILINE | re.IGNORECASE):
            return found[1]
    return None


def _gcc_flags() -> tuple[list[str], list[str]]:
    """What gives bisheng the host compiler's C++ library: for compiling, and for linking.

    By itself it may take another GCC's, or find none, as on openEuler.
    """
    libgcc = Path(host.run([*host.compiler(), "-print-libgcc-file-name"]).strip()).resolve()
    # It lies in PREFIX/lib/gcc/TARGET/VERSION.
    toolchain = f"--gcc-toolchain={(libgcc.parent / '../../../..').resolve()}"
    # Several versions can share that prefix, so their directories are named too: with -I, as
    # CANN 8.5 parses each kernel again without --gcc-toolchain and -isystem.
    searched = host.run([*host.compiler(), "-E", "-Wp,-v", "-x", "c++", os.devnull]).splitlines()
    headers = [Path(line[1:]).resolve() for line in searched if re.match(r" /.*/c\+\+/", line)]
    return [toolchain, *(f"-I{path}" for path in headers)], [toolchain, f"-L{libgcc.parent}"]


def bisheng(cann: Cann, soc: str) -> tuple[list[str], list[str]]:
    """The command that compiles for the chip, and its flags for linking."""
    architecture = chips.architecture(soc)
    cann.require(FIRST_RELEASES[architecture], f" for {soc}")
    has_old_name = (cann.version, architecture) == ("9.0.0-beta.1", "dav-3510")
    target = f"--npu-arch={'dav-3101' if has_old_name else architecture}"
    gcc_headers, gcc_libraries = _gcc_flags()
    device = [str(cann.bisheng), target, *gcc_headers, "-O3"]
    return device, [*cann.library_flags, *gcc_libraries, "-lstdc++", "-lm", "-ldl"]


def build_program(cann: Cann, soc: str, source: Path) -> Path:
    """Returns the executable of an .asc file that has its own main."""
    device, libraries = bisheng(cann, soc)
    device += _OWN_KERNEL_FLAGS
    command = [*device, "-std=c++17", f"-I{CSRC}", *cann.include_flags, str(source), *libraries]

    def build(directory: Path) -> None:
        host.run([*command, "-o", str(directory / "program")])

    return cache.cached("program", [*command, repr(cann), source, CSRC], build) / "program"


def build_kernels(cann: Cann, soc: str) -> Path:
    """Returns the library behind aclnn_ascend_ops.h. It serves all chips of one architecture.

    The vendor package's library lies beside it. That has a soname of its own, or the loader would
    give the binding whichever version an installed package holds.
    """
    device, libraries = bisheng(cann, soc)
    device += _OWN_KERNEL_FLAGS
    flags = ["-std=c++17", "-fPIC", f"-I{CSRC}", f"-I{CSRC / 'include'}", *cann.include_flags]
    compilers = {
        ".asc": [*device, *flags, "-c", "-x", "asc"],
        ".cpp": [*host.compiler(), *flags, "-O2", "-fvisibility=hidden", "-c"],
    }
    name = f"lib{LIBRARY}.so"

    def build(directory: Path) -> None:
        host.announce(f"the Ascend kernels for {chips.architecture(soc)}")

        def compile_one(source: Path) -> Path:
            output = directory / f"{'-'.join(source.relative_to(CSRC).parts)}.o"
            host.run([*compilers[source.suffix], str(source), "-o", str(output)])
            return output

        sources = [source for suffix in compilers for source in ascend_sources(CSRC, suffix)]
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            objects = list(pool.map(compile_one, sources))
        # bisheng links, because it adds the libraries that register and launch kernels. -Bsymbolic
        # keeps our calls from the simulator's build of the same functions.
        link = [str(cann.bisheng), "-shared", "-fPIC", "-Wl,-Bsymbolic", *map(str, objects)]
        for soname in (name, vendor.LIBRARY):
            host.run([*link, *libraries, f"-Wl,-soname,{soname}", "-o", str(directory / soname)])
        for path in objects:
            path.unlink()

    key = [*device, *libraries, cann.cache_key]
    return cache.cached("kernels", [*key, Path(__file__), CSRC], build) / name
