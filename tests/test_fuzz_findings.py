"""Replays the inputs that fuzzing has found. The name of each file in fixtures/fuzz starts with its target."""

import pytest
from fuzz_targets import TARGETS
from support import ROOT

FINDINGS = sorted((ROOT / "tests" / "fixtures" / "fuzz").iterdir())


@pytest.mark.parametrize("path", FINDINGS, ids=lambda path: path.name)
def test_a_finding_raises_nothing_unexpected(path):
    target, _ = TARGETS[path.name.partition("-")[0]]
    target(path.read_bytes())


@pytest.mark.slow
@pytest.mark.parametrize("name", TARGETS)
def test_the_targets_accept_their_seeds(name):
    target, seeds = TARGETS[name]
    assert seeds()
    assert [seed[:80] for seed in seeds() if not target(seed)] == []


@pytest.mark.parametrize("name", TARGETS)
def test_the_targets_report_a_rejected_input(name):
    assert TARGETS[name][0](b"\xff" * 9) is False
