"""docs/api.md names all that is public, as the code has it."""

import inspect
import re
from pathlib import Path

import torch

import ascend_ops
from ascend_ops.__main__ import make_parser

ROOT = Path(__file__).parents[1]
PAGE = (ROOT / "docs" / "api.md").read_text()
PUBLIC = {name: getattr(ascend_ops, name) for name in ascend_ops.__all__}
CLASSES = {name for name, each in PUBLIC.items() if name[0].isupper()}
# The launcher passes these on to its child, and the project's tests set the last two.
INTERNAL_VARIABLES = {"SIM_DEBUG", "SIM_REPORT", "SIM_SOC", "SIM_STRICT", "SIM_ISA", "WERROR"}


def rows(heading):
    """What is in backquotes, for each cell of each row of the section's table."""
    section = PAGE.split(f"\n## {heading}\n")[1].split("\n## ")[0]
    lines = re.findall(r"^\| `.*", section, re.M)
    return [[re.findall("`(.*?)`", cell) for cell in re.split(r"(?<!\\)\|", x)[1:]] for x in lines]


def spelled(name, function):
    parameters = inspect.signature(function).parameters.values()
    plain = inspect.Signature([each.replace(annotation=each.empty) for each in parameters])
    return f"{name}{plain}".replace("'", '"')


def test_functions():
    functions = {name: PUBLIC[name] for name in PUBLIC.keys() - CLASSES - {"nn"}}
    functions["nn.FusedConv2dMaxPool"] = ascend_ops.nn.FusedConv2dMaxPool
    functions["nn.FusedConv2dMaxPool.from_modules"] = ascend_ops.nn.FusedConv2dMaxPool.from_modules
    assert {row[0][0] for row in rows("Functions")} == {spelled(*x) for x in functions.items()}


def test_arguments_of_simulate():
    listed = [row[0][0] for row in rows("Arguments of simulate")]
    assert listed == list(inspect.signature(ascend_ops.simulate).parameters)


def test_classes_have_their_fields():
    x = torch.ones(1, 8, 4, 4)
    with ascend_ops.simulate(profile=True) as run:
        ascend_ops.transpose(x)
    estimate = ascend_ops.estimate(torch.export.export(torch.nn.Conv2d(8, 8, 1).eval(), (x,)))
    made = {type(each).__name__: each for each in (run, estimate, ascend_ops.KernelError([]))}
    listed = {name: row[1] for row in rows("Results and errors") for name in row[0]}
    assert listed.keys() == CLASSES
    for name, words in listed.items():
        fields = {*dir(made.get(name, PUBLIC[name])), *inspect.get_annotations(PUBLIC[name])}
        assert set(filter(str.isidentifier, words)) <= fields, name


def test_commands():
    (commands,) = make_parser()._subparsers._group_actions
    options = {
        name: [flag for action in parser._actions[1:] for flag in action.option_strings]
        for name, parser in commands.choices.items()
    }
    assert {row[0][0]: row[1] for row in rows("Commands")} == options


def test_environment_variables():
    sources = [*ROOT.glob("ascend_ops/**/*.py"), *ROOT.glob("csrc/**/*.[ch]*")]
    text = "".join(path.read_text() for path in sources)
    read = set(re.findall(r'"ASCEND_OPS_(\w*[A-Z])"', text)) - INTERNAL_VARIABLES
    assert set(re.findall(r"`ASCEND_OPS_(\w+)`", PAGE)) == read
