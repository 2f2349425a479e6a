import os

import pytest

import lexarray as lx
from lexarray.base import cgroups, machine


@pytest.fixture
def groups(tmp_path, monkeypatch):
    """Returns a function that simulates a 64-core host with this cgroup membership and these control files."""

    def enter(membership, files):
        for name, content in {"membership": membership, **files}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{content}\n")
        cgroups.cores.cache_clear()

    monkeypatch.setattr(cgroups, "MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr(cgroups, "GROUPS", tmp_path)
    monkeypatch.setattr(machine, "_OMP_NUM_THREADS", "")
    monkeypatch.setattr(os, "sched_getaffinity", lambda process: range(64), raising=False)
    yield enter
    cgroups.cores.cache_clear()


@pytest.mark.parametrize(
    ("membership", "files", "threads"),
    [
        ("0::/", {"cpu.max": "400000 100000"}, 4),
        ("0::/", {"cpu.max": "max 100000"}, 64),
        ("0::/", {"cpu.max": "50000 100000"}, 1),
        ("0::/pod/app", {"pod/cpu.max": "250000 100000", "pod/app/cpu.max": "max 100000"}, 3),
        ("4:cpu,cpuacct:/docker/abc", {"cpu/cpu.cfs_quota_us": 200000, "cpu/cpu.cfs_period_us": 100000}, 2),
        ("4:cpu:/job\n0::/", {"cpu/job/cpu.cfs_quota_us": -1, "cpu/job/cpu.cfs_period_us": 100000}, 64),
        ("4:cpuset:/job", {"cpu/job/cpu.cfs_quota_us": 1, "cpu/job/cpu.cfs_period_us": 1}, 64),
    ],
)
def test_a_cpu_quota_sets_the_default_threads(groups, membership, files, threads):
    groups(membership, files)
    assert (machine.thread_count(None), machine.thread_count(9)) == (threads, 9)


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        ("0::/", {"memory.max": 10**8}),
        ("0::/slurm/step", {"slurm/memory.max": 10**8, "slurm/step/memory.max": "max"}),
        ("5:memory:/docker/abc", {"memory/memory.limit_in_bytes": 10**8}),
        ("5:memory:/job", {"memory/memory.limit_in_bytes": 2**63 - 4096, "memory/job/memory.limit_in_bytes": 10**8}),
    ],
)
def test_an_array_past_the_memory_limit_is_refused(groups, membership, files):
    groups(membership, files)
    with pytest.raises(MemoryError, match=r"0\.4 GB, and there are 0\.1 GB"):
        lx.Sequences.from_lists([[1]]).pad(10**8)
