"""The race checker against a model that keeps plain sets of steps and of bytes."""

import itertools
import random

import pytest

from .harness import run

PIPES = LOAD, VECTOR, STORE = range(3)
BARRIER, SET, WAIT = range(3, 6)


def footprint(op, block, other, count, gap):
    """The bytes that a step reads, and those that it writes."""

    def ub(length):
        starts = (32 * (block + i * (gap + 1)) for i in range(count))
        return {("UB", start + byte) for start in starts for byte in range(length)}

    gm = {("GM", other + i * (3 + gap) + byte) for i in range(count) for byte in range(3)}
    return {LOAD: (gm, ub(32)), VECTOR: (set(), ub(2 * other + 2)), STORE: (ub(3), gm)}[op]


class Model:
    def __init__(self):
        self.steps = []
        self.flags = {}
        self.issued = [set() for _ in PIPES]
        self.finished = [set() for _ in PIPES]  # as each pipe knows

    def races(self, step):
        reads, writes = footprint(*step)
        unordered = set().union(*self.issued) - self.finished[step[0]]
        earlier = (footprint(*self.steps[index]) for index in unordered)
        return any(reads & wrote or writes & (read | wrote) for read, wrote in earlier)

    def add(self, op, first, second=0, count=0, gap=0):
        if op == BARRIER:
            self.finished[first] |= self.issued[first]
        elif op == SET:
            self.flags[first, second] = self.finished[first] | self.issued[first]
        elif op == WAIT:
            self.finished[second] |= self.flags.pop((first, second))
        else:
            self.issued[op].add(len(self.steps))
        self.steps.append((op, first, second, count, gap))

    def findings(self):
        for flag in list(self.flags):
            self.add(WAIT, *flag)
        return run("script", "script", len(self.steps), *itertools.chain(*self.steps)).kinds


@pytest.mark.parametrize("seed", range(100))
def test_a_random_program_is_clean_until_its_one_racing_step(seed):
    draw = random.Random(seed).randrange

    def work():
        return draw(3), draw(8), draw(14), draw(1, 4), draw(5)

    model = Model()
    while len(model.steps) < 35:
        source, destination, step = draw(3), draw(3), work()
        if draw(3):
            if not model.races(step):
                model.add(*step)
        elif source == destination:
            model.add(BARRIER, source)
        else:
            model.add(WAIT if (source, destination) in model.flags else SET, source, destination)
    assert model.findings() == set()

    model.add(*next(filter(model.races, (work() for _ in range(10_000)))))
    assert model.findings() == {"race"}
