"""Where `distill` pays: students of one teacher on Banking77, against training their encoder directly.

The teacher has five labels a class. The unlabelled rows are the texts of the whole training file.
"""

import argparse
import logging
import tempfile
import time
from pathlib import Path

import pandas as pd

import minbert
from benchmarks.common import data_folder, print_table
from minbert.config.schema import DEFAULT_ENCODER

STRONG = "sentence-transformers/all-mpnet-base-v2"
QUIET = {"train.report": False}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--teacher", default=STRONG, help="its encoder")
    parser.add_argument("--layers", type=int, nargs="*", default=[], help="students of the teacher's own")
    options = parser.parse_args()
    logging.getLogger("minbert").setLevel(logging.ERROR)
    few, rows = data_folder() / "fewshot/banking77", []
    unlabelled = pd.read_csv(data_folder() / "banking77/train.csv")[["text"]]
    # Naming the test file keeps its texts out of the unlabelled rows.
    task = {"train": few / "train-5.csv", "test": few / "test.csv", "text": "text", "label": "intent"}
    config = {"tasks": {"intent": task | {"kind": "classification"}}}

    def measure(name, make, *arguments, **keywords):
        started = time.process_time()
        model = make(*arguments, **keywords)
        minutes = (time.process_time() - started) / 60
        rows.append((name, f"{model.summary['test']['overall']:.3f}", f"{minutes:.1f}"))
        print(*rows[-1], flush=True)

    with tempfile.TemporaryDirectory() as scratch:
        teacher = Path(scratch, "teacher")
        measure("The teacher", minbert.train, config, teacher, set=QUIET | {"encoder": options.teacher})
        students = {f"{n} of its layers": {"layers": n} for n in options.layers}
        if options.teacher != DEFAULT_ENCODER:
            measure("The default encoder, trained directly", minbert.train, config, set=QUIET)
            students["The default encoder"] = {"encoder": DEFAULT_ENCODER}
        for name, student in students.items():
            for more, given in (("taught", []), ("taught with unlabelled rows", [unlabelled])):
                out = Path(scratch, str(len(rows)))
                measure(
                    f"{name}, {more}", minbert.distill, teacher, out, unlabelled=given, set=QUIET, **student
                )
    print_table(("Model", "Accuracy on test", "CPU minutes"), rows)


if __name__ == "__main__":
    main()
