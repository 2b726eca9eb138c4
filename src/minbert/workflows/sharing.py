"""`compare` of a config: its tasks trained together, and each alone on as many of its examples."""

from dataclasses import replace
from pathlib import Path

from minbert.compare.candidates import Candidate
from minbert.compare.comparison import Comparison
from minbert.compare.sides import Setup, Side, compare_sides
from minbert.config import Config
from minbert.config.schema import BUDGET_KEYS
from minbert.corpus.corpus import read_corpus
from minbert.errors import MinbertError
from minbert.plan.defaults import BATCH_SIZE
from minbert.runtime.console import say
from minbert.store.stored import SPEC_FILE, read_summary
from minbert.tasks.renames import in_own_words
from minbert.workflows.train import Run, train


def compare_sharing(config: Config, out: Path, seeds: int = 1, most_rows: int | None = None) -> Comparison:
    """Runs that are done are skipped, and one that was stopped goes on."""
    names = [name for name, task in config.trained_tasks.items() if task.train]
    if len(names) < 2:
        raise MinbertError("Sharing takes at least two tasks, and this config has one. Or give two models.")
    if (out / SPEC_FILE).exists():
        raise MinbertError(f"{out} already holds a model. Choose another --out.")
    # Every run fine-tunes, with the same heads, dev rows and leak guard.
    config = config.with_tasks({name: {"head": task.head} for name, task in config.tasks.items()})
    config = config.with_train(tune="encoder", folds=1, split_seed=config.train.seed_of_splits, report=False)
    together, alone = [], []
    for seed in range(config.train.seed, config.train.seed + seeds):
        shared = config.with_train(seed=seed)
        folder = _trained(shared, out / f"seed-{seed}" / "together")
        examples = read_summary(folder)["examples_by_task"]
        together.append([Candidate(folder)])
        alone.append(
            [
                Candidate(
                    _trained(
                        _alone(shared, name, examples.get(name, 0)), folder.with_name(f"alone-{i}-{name}")
                    )
                )
                for i, name in enumerate(names, 1)  # numbered, since some systems ignore case in a name
            ]
        )
    notes = ["Alone, each task was trained on as many of its examples as it got together with the others."]
    sides = [Side("alone", alone), Side("together", together)]
    dev = {
        name: replace(task.dev, labels=[in_own_words(task.kind, label) for label in task.dev.labels])
        for name, task in read_corpus(config).labelled.items()
    }
    return compare_sides(Setup("sharing", sides, dev, notes), most_rows, config.train.device)


def _alone(config: Config, name: str, examples: int) -> Config:
    batch_size = config.train.batch_size or BATCH_SIZE
    budget = dict.fromkeys(BUDGET_KEYS) | {"steps": max(round(examples / batch_size), 1)}
    return config.with_train(**budget, only=[name], conflict_every=None)


def _trained(config: Config, folder: Path) -> Path:
    say(f"\nRun: {folder}")
    train(Run(config), folder, resume=True)
    return folder
