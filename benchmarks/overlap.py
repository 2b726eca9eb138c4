"""How many rows of one config's tasks a model of another config has met in training."""

import argparse
from itertools import chain

import numpy as np

from benchmarks.common import data_folder, print_table
from minbert.corpus.corpus import read_corpus
from minbert.data.repeats import repeat_keys
from minbert.workflows.configs import load_config


def single_texts(rows):
    return repeat_keys((text,) for text in chain.from_iterable(rows))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("old", help="the config of the model")
    parser.add_argument("new", nargs="+", help="configs of added tasks")
    options = parser.parse_args()
    old, *new = (read_corpus(load_config(name, data_folder())).tasks for name in (options.old, *options.new))
    seen = [texts for task in old.values() for texts in task.train.texts]
    seen_rows, seen_texts, table = repeat_keys(seen), single_texts(seen), []
    for name, task in chain.from_iterable(tasks.items() for tasks in new):
        for split in (split for split in ("train", "dev", "test") if getattr(task, split)):
            rows = getattr(task, split).texts
            met = np.isin(single_texts(rows), seen_texts).reshape(len(rows), -1).any(1)
            table.append([name, split, len(rows), np.isin(repeat_keys(rows), seen_rows).sum(), met.sum()])
    print_table(["Task", "Split", "Rows", "Seen whole", "With a text that was seen"], table)


if __name__ == "__main__":
    main()
