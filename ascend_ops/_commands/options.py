"""Argument types that commands share."""

import argparse

from ..toolchain import chips


def chip(name: str) -> str:
    try:
        return chips.resolve(name)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None
