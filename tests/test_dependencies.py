"""Dependencies run one way."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]


@pytest.mark.parametrize(
    ("files", "forbidden"),
    [
        ("csrc/sim/**/*.*", r'#include "(ops/|cpu/|npu/|aclnn/(?!acl_meta))|aclnnAscendOps'),
        ("csrc/sim/include/**/*.*", r'#include "(sim|chip)/'),
        ("csrc/sim/math/*.*", r'#include "sim/(?!math/|include/)'),
        ("csrc/sim/core/*.*", r'#include "sim/(check|timing|api|acl)/'),
        ("csrc/sim/check/*.*", r'#include "sim/(timing|api|acl)/'),
        ("csrc/sim/timing/*.*", r'#include "sim/(check|api|acl)/'),
        ("csrc/sim/api/*.*", r'#include "sim/acl/'),
        ("csrc/sim/acl/**/*.*", r'#include "sim/(core|check|timing|api)/'),
        ("csrc/ops/**/*.*", r'#include "(sim|npu)/|(?i:ascend_sim)'),
        ("csrc/aclnn/*.*", r'#include "(sim/|npu/|cpu/|ops/(?!common/))|(?i:ascend_sim)'),
        ("csrc/ops/common/*.*", r'#include "ops/(?!common/)'),
        ("csrc/npu/*.*", r'#include "(sim|ops)/|(?i:ascend_sim)'),
        ("ascend_ops/**/*.py", r"^\s*(from|import) (tests|benchmarks|parity|pytest|hypothesis)\b"),
        ("ascend_ops/_ops/*.py", r"^\s*from \.\..*\b_(simulator|cases|oracle)\b"),
        ("ascend_ops/_simulator/*.py", r"^\s*from \.\._ops\.(?!aclnn_call)"),
        ("ascend_ops/toolchain/*.py", r"^(from \.\.|(from|import) torch\b)"),
    ],
)
def test_files_do_not_reach_for(files, forbidden):
    paths = sorted(ROOT.glob(files))
    assert paths
    assert [path for path in paths if re.search(forbidden, path.read_text(), re.MULTILINE)] == []
