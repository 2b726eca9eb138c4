"""How ONNX Runtime is started, and where an export may lie."""

import os
import shutil
import sys
from pathlib import Path

import pytest

import minbert
from minbert.predict import onnx_backend

EXPORT = Path(__file__).parents[1] / "promises/stored/1.1/export"


def test_telemetry_is_off_before_the_runtime_is_imported(monkeypatch):
    import onnxruntime

    at_import = []

    def noting(module, extra):
        at_import.append(os.environ.get("ORT_DISABLE_TELEMETRY"))
        return onnxruntime

    monkeypatch.delenv("ORT_DISABLE_TELEMETRY")
    monkeypatch.setattr(onnx_backend, "import_extra", noting)
    minbert.load(EXPORT)
    assert at_import == ["1"]


def test_the_threads_keep_to_the_cores_that_were_given(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS")
    monkeypatch.setattr(onnx_backend, "cpu_limit", lambda: 3)
    assert onnx_backend.load_export(EXPORT).backend.session.get_session_options().intra_op_num_threads == 3


@pytest.mark.skipif(sys.platform == "win32", reason="links need special rights")
@pytest.mark.parametrize("kind", ["model", "export"])
@pytest.mark.parametrize("subfolder", ["", "small"])
@pytest.mark.parametrize(("shared", "is_allowed"), [("hub/blobs/0a", True), ("private", False)])
def test_the_hubs_cache_may_link_to_its_shared_blobs(tmp_path, kind, subfolder, shared, is_allowed):
    source, repository = EXPORT.with_name(kind), tmp_path / "hub/models--someone--model"
    snapshot = repository / "snapshots/1f2e" / subfolder
    for folder in (snapshot, repository / "blobs", tmp_path / shared):
        folder.mkdir(parents=True)
    for number, path in enumerate(source.iterdir()):
        (blob := repository / f"blobs/{number}").symlink_to(
            shutil.copy(path, tmp_path / shared / f"{number}")
        )
        (snapshot / path.name).symlink_to(blob)
    if is_allowed:
        assert minbert.load(snapshot).predict(["a"], "mood") == minbert.load(source).predict(["a"], "mood")
    else:
        with pytest.raises(minbert.MinbertError, match="leads out"):
            minbert.load(snapshot)
