"""Many clients ask a served cs224n model about one Quora pair at a time, against `predict` on the same pairs.

The task asked is similarity, whose answer differs for nearly every pair, so that a mix-up shows.
"""

import argparse
import asyncio
import io
import json
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

from benchmarks.common import data_folder, print_table
from minbert.predict.loading import open_predictor
from minbert.tables import open_table, write_table
from minbert.workflows.predict import predict_file

COLUMNS, TASK = ["sentence1", "sentence2"], "similarity"


def from_a_file(model, pairs):
    """Answers, and rows a second without the time to load."""
    predictor, out = open_predictor(model, "cpu"), io.StringIO()
    with tempfile.TemporaryDirectory() as folder:
        with write_table(Path(folder, "rows.jsonl"), COLUMNS) as write:
            write(pairs)
        started = time.perf_counter()
        predict_file(predictor, Path(folder, "rows.jsonl"), out, tasks=[TASK])
        rate = len(pairs) / (time.perf_counter() - started)
    return np.array(
        [json.loads(line)[f"{TASK}_prediction"] for line in out.getvalue().split("\n") if line]
    ), rate


async def from_the_server(port, pairs, clients, server):
    """On bare sockets, since the clients share the server's cores."""
    answers, seconds, memory = np.full(len(pairs), np.nan), np.zeros(len(pairs)), []
    todo = enumerate(pairs)

    async def client():
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        for number, pair in todo:
            body, started = json.dumps({"task": TASK, "inputs": [pair]}).encode(), time.perf_counter()
            writer.write(
                b"POST /predict HTTP/1.1\r\nHost: a\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body)
            )
            head = await reader.readuntil(b"\r\n\r\n")
            reply = await reader.readexactly(int(re.search(rb"content-length: (\d+)", head)[1]))
            seconds[number] = time.perf_counter() - started
            if head.startswith(b"HTTP/1.1 200"):
                answers[number] = json.loads(reply)["predictions"][0]["prediction"]
            if (number + 1) % (len(pairs) // 5) == 0:
                memory.append(f"{server.memory_info().rss / 1e6:.0f}")
        writer.close()

    started = time.perf_counter()
    await asyncio.gather(*(client() for _ in range(clients)))
    return answers, len(pairs) / (time.perf_counter() - started), seconds, memory


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("--requests", type=int, default=20_000)
    parser.add_argument("--clients", type=int, default=64)
    options = parser.parse_args()
    table = open_table(data_folder() / "cs224n" / "quora-dev.csv", columns=COLUMNS)
    pairs = [[row.cells[table.column(name)] for name in COLUMNS] for row in table.rows()][: options.requests]
    expected, file_rate = from_a_file(options.model, pairs)
    command = [sys.executable, "-m", "minbert", "serve", options.model, "--port", "0", "--device", "cpu"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            port = int(re.search(r"127.0.0.1:(\d+)", server.stderr.readline())[1])
            answers, rate, seconds, memory = asyncio.run(
                from_the_server(port, pairs, options.clients, psutil.Process(server.pid))
            )
        finally:
            server.terminate()
    file_rate = (file_rate + from_a_file(options.model, pairs)[1]) / 2  # the machine's speed drifts
    figures = {
        "Requests": f"{len(pairs):,} from {options.clients} clients",
        "Lost or refused": np.isnan(answers).sum(),
        "Largest difference from `predict`": f"{np.nanmax(abs(answers - expected)):.2g}",
        "Typical difference between two pairs' answers": f"{np.median(abs(np.diff(expected))):.2g}",
        "Requests a second": f"{rate:,.0f}, {rate / file_rate:.0%} of `predict`'s {file_rate:,.0f} rows",
        "p50, p99": ", ".join(f"{1000 * s:.0f} ms" for s in np.quantile(seconds, [0.5, 0.99])),
        "MB of memory after each fifth": ", ".join(memory),
    }
    print_table(["", ""], figures.items())


if __name__ == "__main__":
    main()
