"""`demo`: a first model from the examples in the wheel."""

import shutil
from pathlib import Path

from minbert.runtime.atomic import cannot_write
from minbert.workflows.configs import load_config

EXAMPLES = Path(__file__).parent.parent / "demo"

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


def train_demo(out: Path) -> None:
    """Train into `out`, or go on there, and leave a copy of the examples to start from in `out/example`."""
    from minbert.workflows.train import Run, train

    if (out / "example").exists():  # the demo has run here, perhaps with an earlier release's settings
        return
    train(Run(load_config(EXAMPLES / "minbert.toml")), out, resume=True)
    try:
        shutil.copytree(EXAMPLES, out / "example")
    except OSError as error:
        raise cannot_write(out / "example", error) from error
