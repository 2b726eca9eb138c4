import errno
import hashlib
import io
import os
import re
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from minbert.data import fetch as fetch_module
from minbert.data.fetch import DATASETS, Dataset, RemoteFile, blob_id, cache_folder, fetch
from minbert.errors import MinbertError

FILES = {"small.csv": b"text,label\nfine,1\n", "large.csv": b"a made-up row,0\n" * 10_000}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        name = self.path.rsplit("/", 1)[-1]
        body, fault = FILES[name], self.server.faults.get(name)
        if isinstance(fault, int):
            self.send_error(fault)
            return
        self.send_response(200)
        if fault not in ("unsized", "unsized and cut"):
            self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if fault == "stalled":
            self.server.finished.wait(10)
        elif fault in ("cut", "unsized and cut"):
            self.wfile.write(body[: len(body) // 2])
        else:
            self.wfile.write(body.upper() if fault == "wrong" else body)

    def log_message(self, *args):
        pass


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("MINBERT_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache" / "toy"


@pytest.fixture
def server(folder, monkeypatch):
    """Serves the only data set, "toy", so that no test can reach a public address."""
    monkeypatch.setenv("no_proxy", "*")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.faults, server.finished = [], {}, threading.Event()
        server.url = f"http://127.0.0.1:{server.server_port}"
        files = tuple(
            RemoteFile(
                name,
                f"{server.url}/public/{name}",
                hashlib.sha1(b"blob %d\0%b" % (len(body), body)).hexdigest(),
            )
            for name, body in FILES.items()
        )
        monkeypatch.setattr(fetch_module, "DATASETS", {"toy": Dataset("Made up.", "None.", files)})
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.finished.set()
        server.shutdown()


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_fetches_every_file_once(server, folder):
    assert fetch("toy") == fetch("toy") == folder
    assert contents(folder) == FILES
    assert server.requests == ["/public/small.csv", "/public/large.csv"]


@pytest.mark.parametrize("path", ["/copy", "/copy/"])
def test_a_mirror_replaces_the_public_address(server, folder, path):
    fetch("toy", mirror=server.url + path)
    assert contents(folder) == FILES
    assert server.requests == ["/copy/small.csv", "/copy/large.csv"]


@pytest.mark.parametrize(("fault", "total"), [(None, 160_000), ("unsized", None)])
def test_progress_counts_up_to_the_size(server, fault, total):
    server.faults["large.csv"] = fault
    calls = []
    fetch("toy", progress=lambda *call: calls.append(call))
    assert calls[0] == ("small.csv", 18, 18)
    assert 0 < calls[1][1] < 160_000
    assert calls[-1] == ("large.csv", 160_000, total)


def test_only_a_wrong_file_is_fetched_again(server, folder):
    fetch("toy")
    (folder / "large.csv").write_text("edited")
    fetch("toy")
    assert contents(folder) == FILES
    assert server.requests[2:] == ["/public/large.csv"]


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (404, r"HTTP 404.*Check the address"),
        (503, r"HTTP 503.*Try again later"),
        ("cut", r"cut short.*Try again"),
        ("unsized and cut", r"checksum.*Try again"),
        ("wrong", r"checksum.*mirror"),
        ("stalled", r"timed out.*connection"),
    ],
)
def test_a_failure_leaves_only_right_files_and_a_retry_finishes(server, folder, monkeypatch, fault, message):
    fetch("toy")
    (folder / "large.csv").write_text("edited")
    server.faults["large.csv"] = fault
    with monkeypatch.context() as patch, pytest.raises(MinbertError, match=rf"large\.csv.*{message}"):
        if fault == "stalled":
            patch.setattr(fetch_module, "TIMEOUT_SECONDS", 0.2)
        fetch("toy")
    assert contents(folder) == {"small.csv": FILES["small.csv"]}
    server.faults.clear()
    assert contents(fetch("toy")) == FILES


def test_an_interrupted_download_never_has_the_final_name(server, folder):
    def interrupt(name, done, total):
        assert not (folder / name).exists()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fetch("toy", progress=interrupt)
    assert contents(folder) == {}


def test_an_unknown_name_lists_the_choices(server, folder):
    with pytest.raises(MinbertError, match=r'no data set "tyo"\. Choose one of "toy"'):
        fetch("tyo")
    assert not folder.parent.exists()


def test_an_unreachable_host(server, folder):
    with socket.socket() as deaf:  # bound, so the port is ours, but not listening
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(MinbertError, match=r"Cannot download http://127\.0\.0\.1.*your connection"):
            fetch("toy", mirror=f"http://127.0.0.1:{deaf.getsockname()[1]}")
    assert contents(folder) == {}


@pytest.mark.parametrize("mirror", ["", "some/folder", "http://127.0.0.1:port", "http://[oops"])
def test_a_malformed_mirror(server, mirror):
    with pytest.raises(MinbertError, match="address"):
        fetch("toy", mirror=mirror)


def test_a_full_disk(server, folder, monkeypatch):
    class FullFile(io.FileIO):
        def write(self, data):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch, pytest.raises(MinbertError, match=r"is full.*MINBERT_CACHE"):
        patch.setattr(Path, "open", lambda path, mode: FullFile(path, mode))
        fetch("toy")
    assert contents(folder) == {}


def test_a_cache_that_is_not_a_folder(server, folder):
    folder.parent.write_text("a file")
    with pytest.raises(MinbertError, match=r"Cannot use .*cache.*MINBERT_CACHE"):
        fetch("toy")


def test_the_cache_folder_follows_the_environment(monkeypatch):
    monkeypatch.setenv("MINBERT_CACHE", "~/sets")
    assert cache_folder() == Path.home() / "sets"
    monkeypatch.setenv("MINBERT_CACHE", "")
    assert "minbert" in cache_folder().parts


def test_blob_id_agrees_with_git(tmp_path):
    (tmp_path / "hello").write_bytes(b"hello\n")
    assert blob_id(tmp_path / "hello") == "ce013625030ba8dba906f756967f9e9ca394464a"


def test_every_address_is_pinned_to_a_commit():
    for dataset in DATASETS.values():
        for file in dataset.files:
            assert re.fullmatch(r"https://.+/[0-9a-f]{40}/.+", file.url)
            assert re.fullmatch(r"[0-9a-f]{40}", file.checksum)


@pytest.mark.skipif(not os.environ.get("MINBERT_DATA"), reason="set MINBERT_DATA to the real data's folder")
@pytest.mark.parametrize("name", DATASETS)
def test_checksums_match_the_real_files(name):
    folder = Path(os.environ["MINBERT_DATA"]) / name
    listed = {
        file.name: file.checksum
        for file in DATASETS[name].files
        if (folder / file.name).exists() and file.name != "quora-train.csv"  # that one may be a stand-in
    }
    assert listed
    assert {file: blob_id(folder / file) for file in listed} == listed
