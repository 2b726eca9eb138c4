"""minbert and its peers. Each gets ready, and gives a function that does a round and counts its tokens.

Whatever is uneven favours the peers: their training texts are tokenized ahead, and sorted by length over a
hundred batches, while minbert's time includes sampling and tokenizing.
"""

import io
import tempfile
from dataclasses import dataclass
from itertools import count, cycle, islice
from pathlib import Path

import numpy as np
import torch

from benchmarks.common import data_folder
from minbert.finetune.frozen import FrozenStates
from minbert.finetune.learner import Learner, make_sampler
from minbert.plan.plan import make_plan
from minbert.predict.predictor import Predictor
from minbert.predict.torch_backend import TorchBackend
from minbert.runtime.process import tune_process
from minbert.schedule.clock import Moment
from minbert.tables import open_table, write_table
from minbert.workflows.configs import load_config
from minbert.workflows.predict import predict_file

EQUAL_WORK = {"train.dropout": 0.1, "train.freeze_layers": 0, "train.freeze_embeddings": False}
POOL = 100  # batches


@dataclass(frozen=True)
class Work:
    encoder: str
    device: str
    precision: str
    batch: int  # examples a step
    size: int  # steps or rows a round
    long: bool = False

    def plan(self, changes=None):
        settings = {"encoder": self.encoder, "train.batch_size": self.batch, "train.steps": 1000}
        if self.long:
            task = {"kind": "classification", "text": "sentence", "label": "sentiment"}
            files = {split: f"ids-cfimdb-{split}.csv" for split in ("train", "dev")}
            settings |= {"tasks": {"reviews": task | files}, "train.max_length": 512}
        config = load_config("cs224n", data_folder(), settings | (changes or {}))
        return make_plan(config.with_train(device=self.device, precision=self.precision, tune="encoder"))

    def wait(self):
        if self.device == "cuda":
            torch.cuda.synchronize()


def _midway(step):
    return Moment(step, progress=0.5, epoch=0.5, stage=0, rate_factor=0.1)


def minbert_training(work, changes=None):
    tune_process()
    plan = work.plan(changes)
    learner, steps = Learner(plan, plan.network()), count()
    return lambda: sum(learner.step(_midway(step)).tokens for step in islice(steps, work.size))


def _three_epochs(work):
    """The default frozen layers and no dropout, on the first rows of SST."""
    settings = {"train.only": ["sentiment"], "train.sampler.max_rows": work.size * work.batch}
    return work.plan(settings | {"train.steps": 3 * work.size})


def minbert_epochs(work):
    tune_process()
    plan = _three_epochs(work)
    network = plan.network()

    def one_round():
        learner = Learner(plan, network)
        learner.objective.frozen = FrozenStates.of(plan, network)
        return sum(learner.step(_midway(step)).tokens for step in range(plan.total_steps))

    return one_round


def tuned_epochs(work):
    plan = _three_epochs(work)
    task = plan.corpus.tasks["sentiment"]
    rows = sorted(_as_rows(plan, "sentiment", task.train), key=lambda row: len(row["input_ids"]))
    model = PeerModel(work.encoder, [task.kind.width]).to(work.device).eval()  # which turns dropout off
    for frozen in (model.encoder.embeddings, *model.encoder.encoder.layer[: plan.settings.freeze_layers]):
        frozen.requires_grad_(False)
    # From across the whole sorted file, so that they are padded as little as in a real run.
    starts = ((np.arange(work.size) + 0.5) * len(rows) / work.size).astype(int)
    batches = [dict(model.collate(rows[start : start + work.batch])) for start in starts]

    def one_round():
        optimizer = torch.optim.AdamW([p for p in model.parameters() if p.requires_grad], 1e-5, fused=True)
        return _peer_steps(work, model, optimizer, batches * 3)

    return one_round


def _as_rows(plan, name, examples):
    """As transformers takes them."""
    tasks = plan.corpus.tasks
    encoded = zip(
        plan.tokenizer.encode(examples.texts), tasks[name].kind.targets(examples.labels), strict=True
    )
    return [
        {
            "input_ids": t.ids,
            "token_type_ids": t.types,
            "task": list(tasks).index(name),
            "labels": float(label),
        }
        for t, label in encoded
    ]


def _peer_steps(work, model, optimizer, batches):
    for batch in batches:
        with torch.autocast(work.device, torch.bfloat16, enabled=work.precision == "bf16"):
            loss = model(**{key: value.to(work.device) for key, value in batch.items()})["loss"]
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0, foreach=True)
        optimizer.step()
        optimizer.zero_grad()
    return sum(int(batch["attention_mask"].sum()) for batch in batches)


def _examples(work):
    """The rows that minbert would draw."""
    plan = work.plan()
    tasks, rows = plan.corpus.tasks, []
    sampler = make_sampler(plan.config.train, tasks)
    for step in range(POOL):
        for name, pick in sampler.draw(_midway(step)).items():
            rows += _as_rows(plan, name, tasks[name].train.take(pick.rows))
    return rows, [task.kind.width for task in tasks.values()]


class PeerModel(torch.nn.Module):
    def __init__(self, encoder, widths):
        import transformers

        super().__init__()
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        self.encoder = transformers.AutoModel.from_pretrained(encoder, add_pooling_layer=False)
        self.heads = torch.nn.ModuleList(torch.nn.Linear(self.encoder.config.hidden_size, w) for w in widths)
        self.collate = transformers.DataCollatorWithPadding(
            transformers.AutoTokenizer.from_pretrained(encoder)
        )

    def forward(self, input_ids, token_type_ids, attention_mask, task=None, labels=None):
        inputs = {"input_ids": input_ids, "token_type_ids": token_type_ids, "attention_mask": attention_mask}
        first = self.encoder(**inputs).last_hidden_state[:, 0]
        outputs = [head(first).float() for head in self.heads]
        if labels is None:
            return outputs[0]
        losses = [
            (out[:, 0] - labels) ** 2
            if out.shape[1] == 1
            else torch.nn.functional.cross_entropy(out, labels.long() * (task == i), reduction="none")
            for i, out in enumerate(outputs)
        ]
        return {"loss": sum(loss * (task == i) for i, loss in enumerate(losses)).mean()}


def tuned_training(work, compiled=False, allocator=False):
    if allocator:
        tune_process()
    rows, widths = _examples(work)
    model = PeerModel(work.encoder, widths).to(work.device).train()
    rows.sort(key=lambda row: len(row["input_ids"]))
    batches = [dict(model.collate(rows[i : i + work.batch])) for i in range(0, len(rows), work.batch)]
    if compiled:
        model.encoder.compile(dynamic=True)
    optimizer = torch.optim.AdamW(model.parameters(), 1e-5, fused=True)
    offsets = cycle([0.55, 0.5, 0.6, 0.45, 0.65])

    def one_round():
        # Evenly spread over the lengths, and other batches each round.
        places = (np.arange(work.size) + next(offsets)) * POOL / work.size
        return _peer_steps(work, model, optimizer, [batches[int(place)] for place in places])

    return one_round


def trainer_training(work):
    """`Trainer`'s own step, optimizer and loader, with its defaults: fp32, and random batches of 8."""
    import transformers

    rows, widths = _examples(work)
    model = PeerModel(work.encoder, widths)
    with tempfile.TemporaryDirectory() as folder:
        arguments = transformers.TrainingArguments(folder, dataloader_pin_memory=work.device == "cuda")
        trainer = transformers.Trainer(model, arguments, model.collate, rows)
    trainer.current_gradient_accumulation_steps = 1  # `train` sets this, but cannot be run round by round
    optimizer, batches = trainer.create_optimizer(), cycle(trainer.get_train_dataloader())

    def one_round():
        chosen = list(islice(batches, work.size))
        for batch in chosen:
            trainer.training_step(model, batch)
            torch.nn.utils.clip_grad_norm_(model.parameters(), arguments.max_grad_norm)
            optimizer.step()
            model.zero_grad()
        return sum(int(batch["attention_mask"].sum()) for batch in chosen)

    return one_round


def dev_file(work, plan, task):
    """The first rows of a task's dev file as a CSV file, and their real tokens."""
    texts, folder = plan.corpus.tasks[task].dev.texts[: work.size], tempfile.TemporaryDirectory()
    with write_table(Path(folder.name, "rows.csv"), plan.spec.tasks[task].text) as write:
        write(texts)
    return folder, sum(len(tokens.ids) for tokens in plan.tokenizer.encode(texts))


def minbert_prediction(work, tasks=("paraphrase",)):
    tune_process()
    sentiment = load_config("cs224n", data_folder()).tasks["sentiment"].model_dump()
    plan = work.plan({"tasks.second": sentiment, "tasks.third": sentiment})
    network = plan.network().requires_grad_(False)
    predictor, (folder, tokens) = (
        Predictor(plan.spec, plan.tokenizer, TorchBackend(network)),
        dev_file(work, plan, tasks[0]),
    )

    def one_round():
        predict_file(predictor, Path(folder.name, "rows.csv"), io.StringIO(), tasks=tasks)
        return tokens

    return one_round


def sorted_prediction(work, model, compute):
    folder, tokens = dev_file(work, work.plan(), "paraphrase")

    def one_round():
        pairs = [tuple(row.cells) for row in open_table(Path(folder.name, "rows.csv"), header=True).rows()]
        encoded = model.collate.tokenizer(pairs, truncation=True, max_length=128)
        rows = [dict(zip(encoded, values, strict=True)) for values in zip(*encoded.values(), strict=True)]
        rows.sort(key=lambda row: len(row["input_ids"]))
        for start in range(0, len(rows), work.batch):
            compute(model.collate(rows[start : start + work.batch]))
        return tokens

    return one_round


def transformers_prediction(work, allocator=False):
    if allocator:
        tune_process()
    dtype = torch.bfloat16 if work.precision == "bf16" else torch.float32
    model = PeerModel(work.encoder, [2]).to(work.device, dtype).eval()
    return sorted_prediction(
        work, model, torch.inference_mode()(lambda batch: model(**batch.to(work.device)).cpu())
    )
