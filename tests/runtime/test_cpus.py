import os

import pytest

from minbert.runtime import cpus


@pytest.mark.parametrize(
    ("memberships", "files", "cores"),
    [
        ("0::/jobs/ours", {"jobs/ours/cpu.max": "300000 100000"}, 3),
        ("0::/jobs/ours", {"jobs/ours/cpu.max": "300000 100000", "jobs/cpu.max": "200000 100000"}, 2),
        ("0::/jobs/ours", {"jobs/ours/cpu.max": "max 100000", "jobs/other/cpu.max": "1 1"}, None),
        (
            "5:memory:/other\n4:cpu,cpuacct:/ours",
            {"cpu/ours/cpu.cfs_quota_us": "50000", "cpu/ours/cpu.cfs_period_us": "100000"},
            1,
        ),
    ],
)
def test_the_least_quota_of_a_group_and_those_above_it_counts(tmp_path, memberships, files, cores):
    for name, text in (files | {"memberships": memberships}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert cpus.cpu_quota(tmp_path, tmp_path / "memberships") == cores


@pytest.mark.parametrize(
    ("allowed", "quota", "limit"), [(16, None, None), (3, None, 3), (3, 2, 2), (16, 99, None)]
)
def test_affinity_and_quota_both_limit_the_threads(monkeypatch, allowed, quota, limit):
    monkeypatch.setattr(os, "cpu_count", lambda: 16)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(allowed)), raising=False)
    monkeypatch.setattr(cpus, "cpu_quota", lambda: quota)
    assert cpus.cpu_limit() == limit
