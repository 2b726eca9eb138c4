"""`demo`: first models from the examples in the wheel."""

import shutil
from pathlib import Path

from minbert.config import Config
from minbert.runtime.atomic import cannot_write
from minbert.workflows.configs import load_config

EXAMPLES = Path(__file__).parent.parent / "demo"
SURVEY = "survey"

# None of these is in the training files.
NEW_MESSAGES = [
    "You charged my card twice and nobody answers. I am furious.",
    "The box turned up a day early, thanks a lot!",
    "Where can I change the email on my profile?",
    "The kettle stopped heating after one week. Very poor.",
]
NEW_PAIRS = [
    ("When will my order get here?", "What day does my package arrive?"),
    ("When will my order get here?", "I would like a bigger size of this jacket."),
]


def train_shop(out: Path) -> None:
    """Train into `out`, or go on there, and leave a copy of the examples to start from in `out/example`."""
    from minbert.workflows.train import Run, train

    if not (out / "example").exists():  # or the demo has run here, perhaps with other settings
        train(Run(load_config(EXAMPLES / "minbert.toml")), out, resume=True)
        _copy(EXAMPLES, out / "example")


def copy_survey(folder: Path) -> Config:
    """Files that are there already stay, since the user may have edited them."""
    if not folder.exists():
        _copy(EXAMPLES / SURVEY, folder)
    return load_config(folder / "minbert.toml")


def _copy(source: Path, target: Path) -> None:
    try:
        shutil.copytree(source, target, ignore=shutil.ignore_patterns(SURVEY))
    except OSError as error:
        raise cannot_write(target, error) from error
