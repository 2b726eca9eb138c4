"""How far a row's answer depends on the others of its batch, and how fast each model or export is.

OMP_NUM_THREADS=1 python -m benchmarks.batch_mates DATA/banking77/test.csv MODEL EXPORT...
"""

import argparse
import time
from pathlib import Path
from statistics import median

import minbert
from benchmarks.common import print_table
from minbert.tables import cell_text, open_table


def changes(model, texts):
    """Between one call for all texts and one for each."""
    pairs = list(zip(model.predict(texts), (model.predict([text])[0] for text in texts), strict=True))
    counts = [sum(one.get(key) != other.get(key) for one, other in pairs) for key in ("prediction", "review")]
    return [*counts, f"{max(abs(one['confidence'] - other['confidence']) for one, other in pairs):.6f}"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, help="a table whose first column has texts")
    parser.add_argument("folders", type=Path, nargs="+", help="each with one task of classes")
    parser.add_argument("--rows", type=int, default=640)
    parser.add_argument("--rounds", type=int, default=7)
    options = parser.parse_args()
    texts = [cell_text(row.cells[0]) for row in open_table(options.file).rows()]
    texts = texts[:: len(texts) // options.rows][: options.rows]
    models = {folder.name: minbert.load(folder) for folder in options.folders}
    found = {name: changes(model, texts) for name, model in models.items()}
    rates = {name: [] for name in models}
    for _ in range(options.rounds):
        for name, model in models.items():
            started = time.process_time()
            model.predict(texts)
            rates[name].append(len(texts) / (time.process_time() - started))
    print_table(
        ["", "Labels changed", "Review marks changed", "Confidence moved", "Rows a CPU second (range)"],
        [
            [name, *found[name], f"{median(x):.0f} ({min(x):.0f} to {max(x):.0f})"]
            for name, x in rates.items()
        ],
    )


if __name__ == "__main__":
    main()
