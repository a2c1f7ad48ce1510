"""Loaded by gdb, not by the package: prints 16-bit floats, and adds the command `tensor`."""

import struct
from typing import Any

import gdb

# By ascend_sim::DType. A bfloat16 is the high half of a float.
_FORMATS = ["b", "B", "h", "H", "e", "bfloat16", "i", "I", "f", "q", "Q", "d"]
_USUAL_COUNT = 16


def _numbers(data: bytes, code: str) -> list[float]:
    if code == "bfloat16":
        data, code = b"".join(b"\0\0" + data[at : at + 2] for at in range(0, len(data), 2)), "f"
    return [number for (number,) in struct.iter_unpack(f"<{code}", data)]


class _Float16Printer:
    def __init__(self, bits: int, code: str) -> None:
        self._number = _numbers(struct.pack("<H", bits), code)[0]

    def to_string(self) -> str:
        return f"{self._number:g}"


def _find_printer(value: Any) -> _Float16Printer | None:
    kind = value.type.strip_typedefs()
    if not (kind.tag or "").startswith("ascend_sim::Float16<"):
        return None
    return _Float16Printer(int(value["bits_"]), "e" if "HalfFormat" in kind.tag else "bfloat16")


class _TensorCommand(gdb.Command):
    """tensor NAME [COUNT]: prints the first elements of a LocalTensor or a GlobalTensor."""

    def invoke(self, argument: str, from_tty: bool) -> None:
        words = gdb.string_to_argv(argument)
        if len(words) not in (1, 2):
            raise gdb.GdbError(self.__doc__)
        count = int(gdb.parse_and_eval(words[1])) if words[1:] else _USUAL_COUNT
        ref = gdb.parse_and_eval(words[0])["ref_"]
        code = _FORMATS[int(ref["dtype"])]
        width = 2 if code == "bfloat16" else struct.calcsize(code)
        count = min(count, (int(ref["end"]) - int(ref["address"])) // width)
        where = f"(unsigned long) ascend_sim_host_address((void*) {int(ref.address)})"
        data = gdb.selected_inferior().read_memory(int(gdb.parse_and_eval(where)), count * width)
        print("{" + ", ".join(f"{each:.8g}" for each in _numbers(bytes(data), code)) + "}")


gdb.execute("set breakpoint pending on")  # A kernel that Python loads comes later.
gdb.pretty_printers.append(_find_printer)
_TensorCommand("tensor", gdb.COMMAND_DATA, gdb.COMPLETE_SYMBOL)
