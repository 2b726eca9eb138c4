"""`serve`: a model behind an address."""

import ipaddress
import os
import socket
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from minbert.config.schema import Precision
from minbert.errors import MinbertError, import_extra
from minbert.predict.loading import open_predictor
from minbert.predict.predictor import Predictor
from minbert.runtime.allocator import share_one_heap
from minbert.runtime.console import say, warn

KEY_VARIABLE = "MINBERT_API_KEY"
SECONDS_TO_FINISH = 120  # after SIGTERM; a client that never ends its request must not hold the server up


def serve(
    folder: Path,
    host: str,
    port: int,
    queue: int,
    device: str,
    precision: Precision | None,
    allowed_hosts: Collection[str] = (),
) -> None:
    uvicorn, routes = import_extra("uvicorn", "serve"), import_extra("minbert.server.app", "serve")
    key = os.environ.get(KEY_VARIABLE)
    if key is not None and not key.strip():
        raise MinbertError(f"{KEY_VARIABLE} is empty. Give it a key, or unset it to serve without one.")
    share_one_heap()
    # OpenMP keeps helpers for each living thread that has computed, and all are slower once they outnumber
    # the cores. This thread's end with it, which leaves those of the batcher's.
    with ThreadPoolExecutor(1) as passing:
        predictor = passing.submit(_warm_predictor, folder, device, precision).result()
    with _listening(host, port) as listener:
        address, port = listener.getsockname()[:2]
        is_local = ipaddress.ip_address(address).is_loopback
        # Other machines may know this one by any name, unless the names are given.
        hosts = [host, *allowed_hosts] if is_local or allowed_hosts else None
        config = uvicorn.Config(
            routes.make_app(predictor, queue, key and key.strip(), hosts),
            log_level="warning",
            access_log=False,
            timeout_graceful_shutdown=SECONDS_TO_FINISH,
        )
        if not key and not is_local:
            warn(
                f"Anyone who can reach this machine can use the model. To ask for a key, set {KEY_VARIABLE}."
            )
        say(f"Serving {folder} at http://{f'[{host}]' if ':' in host else host}:{port}. Stop with Ctrl-C.")
        say("Next: open that address in a browser to try it, or POST to /predict.")
        with suppress(KeyboardInterrupt):  # uvicorn raises its signal again, once all is answered
            uvicorn.Server(config).run([listener])


def _warm_predictor(folder: Path, device: str, precision: Precision | None) -> Predictor:
    predictor = open_predictor(folder, device, precision)
    predictor.run({name: [("ready",) * len(task.text)] for name, task in predictor.spec.tasks.items()})
    return predictor


def _listening(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise MinbertError(
            f"Cannot listen on {host}:{port}: {error.strerror}. Change --host or --port."
        ) from error
    # Connections inherit this. Without it, a reply's body waits 40 ms for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
