"""Kill a run with SIGKILL at seeded random moments, resume it each time, and compare it with one left alone.

By default this tries minbert's settings and `paper-m2`, on a small encoder and the first rows of the cs224n
files, so that a run has several epochs.
"""

import argparse
import json
import multiprocessing
import os
import random
import sys
import tempfile
import time
from collections import Counter
from itertools import islice
from pathlib import Path
from statistics import median

from benchmarks.common import data_folder, print_table

ROWS = 400
SMALL = {
    "encoder": "google/bert_uncased_L-2_H-128_A-2",
    "train.checkpoint_every": 5,
    "train.device": "cpu",
    "train.report": False,
}
RUNS = {"cs224n": {"train.epochs": 4}, "paper-m2": {"train.steps": 180}}
# Where a kill can be aimed: the functions that are watched, by module.
PHASES = {
    "step": ("finetune.learner", "Learner.step"),
    "save": ("finetune.state.checkpoints", "Checkpoints.save"),
    "evaluation": ("finetune.scoring", "Selection.evaluate"),
    "save of the best model": ("finetune.state.checkpoints", "Checkpoints.save_best"),
    "change of stage": ("finetune.loop", "Loop._change_stage"),
    "final save": ("model.folder", "save_weights"),
}


def watched_run(config, folder, pipe):
    """Train, and tell the parent of each start and end of a phase, as (phase or None, step, epoch, time)."""
    from minbert.workflows.train import Run, train

    where = [0, 0.0]

    def watch(phase, function):
        def told(*arguments, **options):
            if phase == "step":
                where[:] = arguments[1].step + 1, arguments[1].epoch
            pipe.send((phase, *where, time.perf_counter()))
            result = function(*arguments, **options)
            pipe.send((None, *where, time.perf_counter()))
            return result

        return told

    for phase, (module, path) in PHASES.items():
        owner, (*classes, name) = sys.modules[f"minbert.{module}"], path.split(".")
        owner = getattr(owner, classes[0]) if classes else owner
        setattr(owner, name, watch(phase, getattr(owner, name)))
    sys.stderr = Path(os.devnull).open("w")  # noqa: SIM115 (until the process ends)
    train(Run(config), folder, resume=True)


def attempt(config, folder, target=None, delay=0.0):
    """Run until `delay` seconds into the phase and step of `target`. Gives all that the run told."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["minbert.workflows.train", "torch._dynamo", "sklearn.metrics"])
    ours, theirs = context.Pipe(duplex=False)
    process = context.Process(target=watched_run, args=(config, folder, theirs))
    process.start()
    theirs.close()
    events = []
    try:
        while True:
            events.append(ours.recv())
            # A kill that came late may have let the run save past its next target.
            if target and events[-1][0] and (events[-1][:2] == target or events[-1][1] > target[1]):
                time.sleep(delay)
                process.kill()
                target = None
    except EOFError:
        process.join()
    assert process.exitcode in (0, -9), f"a run ended with code {process.exitcode}"
    return events, process.exitcode == -9


def choose_targets(events, kills, chance):
    """In turn from each phase and from the middle of epoch 2, in the order in which they come."""
    starts = [(i, event) for i, event in enumerate(events) if event[0]]
    *pools, final = [[i for i, event in starts if event[0] == phase] for phase in PHASES]
    pools.append([i for i, event in starts if event[0] == "step" and 1.3 < event[2] < 1.7])
    pools = [pool for pool in pools if pool]
    for i in sorted(chance.choice(pools[n % len(pools)]) for n in range(kills - 1)) + final:
        usual = median(events[j + 1][3] - event[3] for j, event in starts if event[0] == events[i][0])
        yield events[i][:2], 0.7 * chance.random() * usual


def outcome(folder):
    records = map(json.loads, (folder / "metrics.jsonl").read_text().splitlines())
    return (folder / "model.safetensors").read_bytes(), [r | {"tokens_per_second": 0} for r in records]


def trial(name, config, folder, kills, seed):
    events, _ = attempt(config, folder / "calm")
    landed = Counter()
    for target, delay in choose_targets(events, kills, random.Random(seed)):
        told, was_killed = attempt(config, folder / "killed", target, delay)
        if was_killed:
            phase, _, epoch, _ = told[-1]
            landed[
                "middle of epoch 2" if phase == "step" and 1.3 < epoch < 1.7 else phase or "in between"
            ] += 1
    attempt(config, folder / "killed")
    same = [a == b for a, b in zip(outcome(folder / "calm"), outcome(folder / "killed"), strict=True)]
    places = ", ".join(f"{phase} {count}" for phase, count in landed.most_common())
    return [name, landed.total(), places, *("equal" if equal else "DIFFERENT" for equal in same)]


def main():
    from minbert.workflows.configs import load_config

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("config", nargs="?", help="a config given in steps or epochs, to try instead")
    parser.add_argument("--kills", type=int, default=30)
    parser.add_argument("--seed", type=int, default=11711)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if options.config:
            configs = {options.config: load_config(options.config)}
        else:
            for path in (data_folder() / "cs224n").glob("*.csv"):
                with path.open("rb") as file:
                    (folder / path.name).write_bytes(b"".join(islice(file, ROWS + 1)))
            configs = {recipe: load_config(recipe, folder, SMALL | keys) for recipe, keys in RUNS.items()}
        rows = [
            trial(title, config, folder / str(i), options.kills, options.seed)
            for i, (title, config) in enumerate(configs.items())
        ]
    print_table(["Run", "Kills", "Where they landed", "Weights", "metrics.jsonl"], rows)
    sys.exit(any("DIFFERENT" in row for row in rows))


if __name__ == "__main__":
    main()
