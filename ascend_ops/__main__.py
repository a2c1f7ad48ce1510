"""The command line: `python -m ascend_ops COMMAND`."""

import argparse
import signal
import sys
from collections.abc import Sequence

from . import __version__
from ._build.host import BuildError
from ._cli import build, demo, estimate, info, simulate, verify

# A command is a module with a docstring, add_arguments(parser) and run(arguments) -> exit status.
COMMANDS = {
    "demo": demo,
    "info": info,
    "build": build,
    "verify": verify,
    "simulate": simulate,
    "estimate": estimate,
}


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m ascend_ops", description="Ascend C operators for PyTorch."
    )
    parser.add_argument("--version", action="version", version=f"ascend_ops {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, module in COMMANDS.items():
        summary = (module.__doc__ or "").partition("\n")[0]
        subparser = commands.add_parser(
            name, help=summary, description=module.__doc__, allow_abbrev=False
        )
        module.add_arguments(subparser)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    arguments = make_parser().parse_args(argv)
    try:
        return COMMANDS[arguments.command].run(arguments)
    except (BuildError, OSError) as error:
        print(f"ascend_ops {arguments.command}: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 128 + signal.SIGINT


if __name__ == "__main__":
    sys.exit(main())
