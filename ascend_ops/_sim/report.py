"""The simulator's JSON report, which comes in parts when several processes or turns make it."""

from collections.abc import Iterable
from typing import Any

Report = dict[str, Any]


def extend(whole: Report, part: Report) -> None:
    """Lists are joined in order. Of any other field, the last part's counts."""
    for name, value in part.items():
        if isinstance(value, list):
            whole.setdefault(name, []).extend(value)
        else:
            whole[name] = value


def joined(parts: Iterable[Report]) -> Report:
    whole: Report = {"launches": [], "findings": [], "warnings": []}
    for part in parts:
        extend(whole, part)
    return whole


def without_profile(launch: dict[str, Any]) -> dict[str, Any]:
    """A launch's fields but for the profile, which can run to megabytes."""
    return {name: value for name, value in launch.items() if name != "profile"}
