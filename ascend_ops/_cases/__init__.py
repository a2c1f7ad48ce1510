"""The one list of parity cases, for the tests and for `verify`, and the benchmarks' shapes."""

from . import add_cases, as_strided_cases, conv_cases, matmul_cases, transpose_cases

CASES = [
    *add_cases.CASES,
    *transpose_cases.CASES,
    *as_strided_cases.CASES,
    *conv_cases.CASES,
    *matmul_cases.CASES,
]
