import pytest
import torch

from minbert import MinbertError
from minbert.runtime.cpus import cpu_quota
from minbert.runtime.hardware import choose_hardware


@pytest.mark.parametrize(
    ("files", "cores"),
    [
        ({"cpu.max": "150000 100000\n"}, 2),
        ({"cpu.max": "max 100000\n"}, None),
        ({"cpu/cpu.cfs_quota_us": "400000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 4),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, None),
        ({}, None),
    ],
)
def test_a_containers_quota_is_read(tmp_path, files, cores):
    (tmp_path / "cpu").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    assert cpu_quota(tmp_path) == cores


@pytest.mark.parametrize(
    ("features", "dtype"),
    [({"avx512_bf16": True}, torch.bfloat16), ({"amx_bf16": True}, torch.bfloat16), ({}, torch.float32)],
)
def test_bf16_is_chosen_only_where_it_is_native(monkeypatch, features, dtype):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: features)
    assert choose_hardware("cpu").dtype == dtype
    assert choose_hardware("cpu", "fp32").dtype == torch.float32


def test_an_absent_device_is_refused_with_those_present():
    with pytest.raises(MinbertError, match=r'no device "cuda:99".*cpu'):
        choose_hardware("cuda:99")
