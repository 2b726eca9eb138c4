"""What the benchmarks share: where the data is, and how a table is printed."""

import os
import sys
from itertools import chain
from pathlib import Path


def data_folder():
    """It holds a folder for each data set: cs224n, banking77 and so on."""
    from minbert.runtime.cache import cache_folder

    folder = Path(os.environ.get("MINBERT_DATA") or cache_folder())
    if not (folder / "cs224n").is_dir():
        sys.exit("Set MINBERT_DATA to the folder that holds cs224n, or run: minbert data fetch cs224n")
    return folder.resolve()


def print_table(headings, rows):
    """As Markdown, so that the docs can take it as it is."""
    for row in chain([headings, ["---"] * len(headings)], rows):
        print(f"| {' | '.join(map(str, row))} |", flush=True)
    print(flush=True)


def peak_gigabytes(usage):
    return usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e9 / 1024)
