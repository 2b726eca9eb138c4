"""What finding near-copies adds to the time of fitting heads, and how that time grows with the rows."""

import csv
import logging
import time
from unittest.mock import patch

import minbert
from benchmarks.common import data_folder, print_table
from benchmarks.inbox import read
from benchmarks.untidy import SETS
from benchmarks.untidy_tables import rows_of, tidy
from minbert.data import groups
from minbert.data.near_copies import copy_numbers

ROWS = 1000


def seconds_of(function, *arguments):
    started = time.process_time()
    return function(*arguments), time.process_time() - started


def in_a_fit(kind, rows):
    """The CPU seconds of the whole fit, and those of them that go to near-copies."""
    spent = []

    def timed(texts):
        numbers, seconds = seconds_of(copy_numbers, texts)
        spent.append(seconds)
        return numbers

    task = {"kind": kind, "train": rows, "text": "text", "label": "label"}
    with patch.object(groups, "copy_numbers", timed):
        _, total = seconds_of(
            minbert.train, {"tasks": {"task": task}, "train": {"tune": "heads", "report": False}}
        )
    return total, sum(spent)


def main():
    logging.getLogger("minbert").setLevel(logging.ERROR)
    in_a_fit("classification", read("suite/news/train.csv")[:50])  # for the imports
    lines = []
    for name in SETS:
        table = tidy(name)
        total, grouping = in_a_fit(table.kind, rows_of(table.drawable)[:ROWS])
        lines.append((name, f"{total:.2f}", f"{grouping:.2f}", f"{grouping / (total - grouping):.1%}"))
    print_table([f"{ROWS:,} rows of", "Heads, CPU seconds", "Near-copies", "They add"], lines)
    with (data_folder() / "cs224n/quora-train.csv").open(newline="", encoding="utf-8") as file:
        questions = [(row["sentence1"],) for row in csv.DictReader(file, delimiter="\t")]
    times = [
        (f"{count:,}", f"{seconds_of(copy_numbers, questions[:count])[1]:.2f}") for count in (10**4, 10**5)
    ]
    print_table(["Quora questions", "CPU seconds"], times)


if __name__ == "__main__":
    main()
