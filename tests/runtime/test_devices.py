"""Choosing a device, among GPUs that are mocked. The errors are torch's own."""

import pytest
import torch

from minbert import MinbertError
from minbert.runtime import devices, hardware
from minbert.runtime.hardware import choose_hardware

OLD_DRIVER = RuntimeError("The NVIDIA driver on your system is too old (found version 11040).\nMore advice.")
OLD_CARD = RuntimeError("CUDA error: no kernel image is available for execution on the device")
VIRTUAL_MAC = RuntimeError("MPS backend out of memory (MPS allocated: 0 bytes)")


@pytest.fixture
def machine(monkeypatch):
    """Takes each GPU's fault: None, an error, or a number to multiply its results by."""
    real_step = devices.small_step

    def build(faults, capability=(8, 0), bf16_fault=None):
        def step(device, dtype):
            fault = faults.get(device) or (bf16_fault if dtype == torch.bfloat16 else None)
            if isinstance(fault, Exception):
                raise fault
            return real_step("cpu", dtype) * (fault or 1)

        monkeypatch.setattr(devices, "small_step", step)
        monkeypatch.setattr(torch.cuda, "device_count", lambda: sum("cuda" in name for name in faults))
        monkeypatch.setattr(torch.cuda, "get_device_capability", lambda device: capability)
        monkeypatch.setattr(torch.backends.mps, "is_available", lambda: "mps" in faults)

    yield build
    devices.fault_of.cache_clear()
    hardware._warn_once.cache_clear()


@pytest.mark.parametrize(
    ("gpu", "capability", "dtype"),
    [("cuda:0", (8, 0), torch.bfloat16), ("cuda:0", (7, 5), torch.float32), ("mps", None, torch.float32)],
)
def test_a_gpu_that_works_is_chosen_in_silence(machine, capsys, gpu, capability, dtype):
    machine({gpu: None}, capability)
    assert choose_hardware() == hardware.Hardware(torch.device(gpu), dtype)
    assert capsys.readouterr().err == ""


@pytest.mark.parametrize(
    ("gpu", "fault", "said"),
    [
        ("cuda:0", OLD_DRIVER, "too old (found version 11040))"),
        ("cuda:0", OLD_CARD, "no kernel image"),
        ("mps", VIRTUAL_MAC, "Update macOS"),
        ("mps", -1.0, "wrong numbers"),
        ("mps", float("nan"), "wrong numbers"),
    ],
)
def test_a_gpu_that_fails_gives_the_cpu_and_one_note(machine, capsys, gpu, fault, said):
    machine({gpu: fault})
    assert choose_hardware() == choose_hardware() == choose_hardware("cpu")
    (note,) = capsys.readouterr().err.splitlines()
    assert said in note and "minbert uses cpu" in note


def test_a_second_card_stands_in_for_the_first(machine):
    machine({"cuda:0": OLD_CARD, "cuda:1": None})
    assert choose_hardware().device == torch.device("cuda:1")


@pytest.mark.parametrize("name", ["cuda", "cuda:0"])
def test_a_gpu_that_was_asked_for_is_not_replaced(machine, name):
    machine({"cuda:0": OLD_DRIVER})
    with pytest.raises(MinbertError, match=r"\Acuda:0 does not work.*too old.*--device cpu\.\Z"):
        choose_hardware(name)


def test_under_torchrun_each_process_has_its_card_or_stops(machine, monkeypatch):
    machine({"cuda:0": OLD_CARD, "cuda:1": None})
    monkeypatch.setenv("LOCAL_RANK", "1")
    assert choose_hardware().device == torch.device("cuda:1")
    monkeypatch.setenv("LOCAL_RANK", "0")
    with pytest.raises(MinbertError, match="cuda:0 does not work"):
        choose_hardware()


def test_a_stored_bf16_gives_way_where_the_gpu_lacks_it(machine, capsys):
    machine({"mps": None}, bf16_fault=TypeError("BFloat16 is not supported on MPS"))
    assert choose_hardware("auto", "bf16") == hardware.Hardware(torch.device("mps"), torch.float32)
    assert "uses fp32" in capsys.readouterr().err


@pytest.mark.skipif(torch.backends.cuda.is_built(), reason="needs a torch without CUDA")
@pytest.mark.usefixtures("machine")
def test_a_card_that_torch_counts_and_cannot_start(monkeypatch, capsys):
    monkeypatch.setattr(hardware, "present_gpus", lambda: ["cuda:0"])
    assert choose_hardware().device.type == "cpu"
    assert "not compiled with CUDA" in capsys.readouterr().err


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_the_step_runs_inside_a_callers_mode_and_draws_nothing(mode):
    before = torch.get_rng_state()
    with mode():
        assert devices.fault_of.__wrapped__("cpu", torch.bfloat16) is None
    assert torch.equal(torch.get_rng_state(), before)
