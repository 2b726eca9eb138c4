"""What the loop is given, with every default settled."""

from dataclasses import dataclass

from minbert.config import TrainConfig
from minbert.model.network import Network
from minbert.spec.model import ModelSpec
from minbert.tasks.corpus import TaskData
from minbert.text.tokenizer import Tokenizer
from minbert.training.processes import Processes
from minbert.training.targets import Targets


@dataclass(frozen=True)
class Job:
    config: TrainConfig
    tasks: dict[str, TaskData]
    spec: ModelSpec
    tokenizer: Tokenizer
    network: Network
    processes: Processes
    targets: Targets
