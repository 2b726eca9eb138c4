"""The processes of one job under torchrun. Alone, every method here does nothing.

Gradients travel on the device's own backend. Small values that steer the loop travel on gloo, so that the
host never waits for a GPU. DistributedDataParallel is not used: its set of trained parameters is fixed, and
ours changes with the stage and with the tasks in a step.
"""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from typing import Any, TypeVar

import numpy as np
import torch
import torch.distributed as dist
from numpy.typing import NDArray
from torch import Tensor, nn

from minbert.errors import MinbertError

T = TypeVar("T")
BUCKET_VALUES = 1 << 23
PATIENCE = timedelta(minutes=30)  # for a process that is silent, not dead: it may be downloading


class Processes:
    def __init__(self, rank: int = 0, count: int = 1) -> None:
        self.rank, self.count = rank, count

    @classmethod
    @contextmanager
    def join(cls, device: torch.device) -> Iterator["Processes"]:
        if int(os.environ.get("WORLD_SIZE", 1)) == 1:
            yield cls()
            return
        if device.type == "mps":
            raise MinbertError('Several processes cannot share MPS. Run one, or set train.device = "cpu".')
        if device.type == "cuda":
            torch.cuda.set_device(device)
        ours = not dist.is_initialized()
        if ours:
            dist.init_process_group(
                "cpu:gloo,cuda:nccl" if device.type == "cuda" else "gloo", timeout=PATIENCE
            )
        try:
            yield cls(dist.get_rank(), dist.get_world_size())
        finally:
            if ours:
                dist.destroy_process_group()

    @property
    def leads(self) -> bool:
        """The leader alone reads and writes the run's folder, so machines need share no disk."""
        return self.rank == 0

    @property
    def share(self) -> tuple[int, int]:
        return self.rank, self.count

    def from_leader(self, work: Callable[[], T]) -> T:
        """Do `work` on the leader. All get its result, or its error."""
        if self.count == 1:
            return work()
        outcome: list[Any] = [None]
        if self.leads:
            try:
                outcome[0] = work()
            except MinbertError as error:
                outcome[0] = error
        with _losses_explained():
            dist.broadcast_object_list(outcome, device=torch.device("cpu"))
        if isinstance(outcome[0], MinbertError):
            raise outcome[0]
        return outcome[0]

    def require_same(self, value: object, what: str) -> None:
        differs = value != self.from_leader(lambda: value)
        if self.total(np.array([differs], np.int32)).any():
            raise MinbertError(
                f"The processes of this job have different {what}. Give every machine the same."
            )

    def copy_from_leader(self, tensors: Iterable[Tensor]) -> None:
        with _losses_explained():
            for tensor in tensors if self.count > 1 else ():
                dist.broadcast(tensor, 0)

    def add_up(self, tensor: Tensor) -> Tensor:
        if self.count > 1:
            with _losses_explained():
                dist.all_reduce(tensor)
        return tensor

    def total(self, values: NDArray[Any]) -> NDArray[Any]:
        if values.dtype != object:
            return self.add_up(torch.from_numpy(values)).numpy()
        gathered = [values] * self.count  # tuples, which adding joins
        if self.count > 1:
            with _losses_explained():
                dist.all_gather_object(gathered, values)
        return np.add.reduce(gathered)

    def add_gradients(self, parameters: Sequence[nn.Parameter]) -> None:
        """Sum in fp32. A parameter that got no gradient anywhere keeps none, so AdamW leaves it alone."""
        if self.count == 1:
            return
        anywhere = self.total(np.array([p.grad is not None for p in parameters], np.int32))
        buckets: list[list[Tensor]] = [[]]
        for parameter in (p for p, used in zip(parameters, anywhere, strict=True) if used):
            if parameter.grad is None:
                parameter.grad = torch.zeros_like(parameter)
            if sum(grad.numel() for grad in buckets[-1]) > BUCKET_VALUES:
                buckets.append([])
            buckets[-1].append(parameter.grad)
        for grads in filter(None, buckets):
            flat = self.add_up(torch.cat([grad.flatten() for grad in grads]))
            for grad, part in zip(grads, flat.split([grad.numel() for grad in grads]), strict=True):
                grad.copy_(part.view_as(grad))


ALONE = Processes()


@contextmanager
def _losses_explained() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        raise MinbertError(
            "Another process of this job has died or cannot be reached. Once that is mended, "
            f"start the job again with --resume. ({str(error).splitlines()[0][:200]})"
        ) from error
