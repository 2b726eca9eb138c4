"""A trained model as users hold it, in memory or from a folder."""

import os
import shutil
import weakref
from collections.abc import Iterable, Mapping, Sequence
from copy import deepcopy
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from tempfile import mkdtemp
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple, SupportsIndex, TypeVar

import numpy as np
from numpy.typing import NDArray
from pydantic import StrictStr

from minbert.api.arguments import (
    Columns,
    Count,
    Device,
    Flag,
    Location,
    Name,
    Names,
    OneColumn,
    OptionalLocation,
    PrecisionName,
    Tables,
    as_columns,
    as_names,
    as_path,
    checks_arguments,
    shown,
)
from minbert.api.inputs import as_rows
from minbert.api.results import Exported, Scores, describe_training
from minbert.config import Config
from minbert.errors import MinbertError, quoted
from minbert.evaluate.labelled import examples_by_task, file_examples
from minbert.evaluate.model_rows import ModelRows
from minbert.evaluate.scores import Scored
from minbert.predict.answering import Answering
from minbert.predict.loading import open_predictor
from minbert.predict.predictor import Predictor
from minbert.report.listing import Listing, Shown
from minbert.runtime.console import warn
from minbert.runtime.outputs import write_output
from minbert.store.card import list_in_card
from minbert.store.model import ModelSpec
from minbert.store.stored import model_files, read_spec, read_summary
from minbert.tasks.detail import Detail
from minbert.workflows.evaluate import evaluate_rows
from minbert.workflows.saving import (
    copy_files,
    require_room_for_export,
    staged,
    stored_spec,
    write_model,
)

if TYPE_CHECKING:
    from minbert.fit.fit import Trained
    from minbert.report.rescore import Report
    from minbert.shares.result import Shares

Frame = TypeVar("Frame")
TaskName = Annotated[StrictStr | None, "one task's name (predict_table takes several)"]


class _Home(NamedTuple):
    folder: Path  # absolute, since a notebook may change its working folder
    spec: ModelSpec  # as it was stored, with the checksums


class Model(Shown):
    """Made by `minbert.train` or `minbert.load`."""

    def __init__(self, folder: Path | None, predictor: Predictor) -> None:
        self.folder = folder  # None until it is saved
        self._predictor = predictor
        self._trained: Trained | None = None
        self._device = "auto"
        self._temporary: Path | None = None
        self._home = folder and _Home(folder.absolute(), predictor.spec)

    @classmethod
    def _of(cls, trained: "Trained", folder: Path | None, configs: Sequence[Config], device: str) -> "Model":
        from minbert.model.folder import network_of
        from minbert.predict.torch_backend import predictor_of
        from minbert.runtime.hardware import choose_hardware

        spec, hardware = trained.spec, choose_hardware(device, trained.spec.precision)
        network = network_of(spec, trained.weights, hardware.dtype)
        model = cls(None, predictor_of(spec, trained.tokenizer, network, hardware))
        model._trained = replace(trained, weights=network.state_dict())  # so that one copy is kept
        model._device = device
        if configs:
            model._rows = ModelRows(
                spec, folder and folder.absolute(), trained.rows, trained.dev.rows, configs
            )
        if folder:
            model._settle_in(folder)
        return model

    def __reduce_ex__(self, protocol: SupportsIndex) -> str | tuple[Any, ...]:
        """As in a saved folder, the rows of training stay behind."""
        if not self._trained:
            return super().__reduce_ex__(protocol)
        weights = {key: tensor.cpu() for key, tensor in self._trained.weights.items()}
        bare = replace(self._trained, weights=weights, dev=Scored({}, {}, {}), wants_report=False, tables={})
        return Model._of, (bare, None, [], self._device)

    def __repr__(self) -> str:
        return f"Model({self.folder and os.fspath(self.folder)!r}, tasks={self.tasks})"

    __str__ = __repr__

    def _parts(self) -> Iterable[Listing | str]:
        return describe_training(self._predictor.spec, self.summary)

    @property
    def tasks(self) -> list[str]:
        return list(self._predictor.spec.tasks)

    @property
    def summary(self) -> dict[str, Any]:
        """What training did and scored, as in `summary.json`."""
        if self._trained:
            return deepcopy(self._trained.summary)
        try:
            return read_summary(self._stored)
        except (OSError, ValueError) as error:
            raise MinbertError(
                f"The summary.json of {self.folder} is missing or damaged ({error})."
            ) from error

    @checks_arguments
    def predict(
        self,
        inputs: Iterable[str | Sequence[str] | Mapping[str, Any]],
        task: TaskName = None,
        *,
        top_k: Count = None,
        probabilities: Flag = False,
        explain: Flag = False,
    ) -> list[dict[str, Any]]:
        """A dict for each text or pair: `prediction`, with `confidence` or a regression's `low` and `high`.

        `inputs` may also be a data frame that has the task's columns. A task with `extra_columns` takes that,
        or a dict for each row. `task` may be left out when the model has only one.
        For classes, `top_k` adds the likeliest as `top`, and `probabilities` adds all.
        `explain` adds the words that carried the answer as `explanation`. A task with a `target_precision`
        also gives `review`, `review_reason` and `novelty`.
        """
        task, detail = self._task(task), Detail(top_k, bool(probabilities), bool(explain))
        task_spec = self._predictor.spec.tasks[task]
        rows = as_rows(inputs, task_spec.text, f'The task "{task}"', task_spec.extras)
        answering = Answering(self._predictor, [task], detail)
        answers = answering.answer({task: rows})[task]
        answering.finish('Such a text\'s answer has "cut".')
        return answers

    @checks_arguments
    def predict_table(
        self,
        frame: Frame,
        tasks: Names = None,
        *,
        columns: Columns = None,
        top_k: Count = None,
        probabilities: Flag = False,
        explain: Flag = False,
        mark_cut: Flag = False,
    ) -> Frame:
        """A new frame of the same kind, pandas or polars, with the columns that `minbert predict` adds."""
        from minbert.workflows.predict import predict_frame

        detail, named = Detail(top_k, bool(probabilities), bool(explain), bool(mark_cut)), as_columns(columns)
        return predict_frame(
            self._predictor, frame, tasks=() if tasks is None else tasks, columns=named, detail=detail
        )

    @checks_arguments
    def shares(
        self,
        frame: object,
        task: Names = None,
        *,
        by: Columns = None,
        date: OneColumn = None,
        every: Name = None,
        weight: OneColumn = None,
        out: OptionalLocation = None,
        quote: Flag = False,
        columns: Columns = None,
        sheet: Name = None,
        encoding: Name = None,
    ) -> "Shares":
        """Each class's share of a frame, a list of dicts or a file, with a 95% interval, and what changed.

        `every` is "day", "week", "month" (the default), "quarter" or "year". `out` is a page (.html), a
        workbook (.xlsx) or a table, and `quote` adds typical texts to each change.
        """
        from minbert.shares.analysis import Request, find_shares
        from minbert.shares.result import check_name

        path = None if out is None else check_name(as_path(out))
        request = Request(
            as_names(task),
            as_columns(by),
            date,
            every,
            weight,
            as_columns(columns),
            bool(quote),
            sheet,
            encoding,
        )
        shares = find_shares(self._predictor, frame, request)
        for warning in shares.warnings:
            warn(warning)
        if path:
            shares.save(path)
        return shares

    @checks_arguments
    def embed(self, texts: Iterable[str]) -> NDArray[np.float32]:
        """One unit vector a text."""
        from minbert.embed.vectors import embed

        self._predictor.spec.vectors.require_as_published()
        return embed(self._predictor, [text for (text,) in as_rows(texts, [1], "embed")])

    @checks_arguments
    def evaluate(
        self,
        data: object = None,
        task: TaskName = None,
        *,
        text: Columns = None,
        label: Columns = None,
        sheet: Name = None,
        encoding: Name = None,
        details: Flag = False,
    ) -> Scores:
        """Score a labelled file, list of dicts or data frame; without one, the rows that training scored.

        Without `task`, it scores every task whose columns the table has. `text` and `label` name the
        columns, where they differ from training's. `details` adds each task's 95% `interval`, the scores of
        its `classes`, and its `confusion` matrix.
        """
        spec, texts, labels = self._predictor.spec, as_columns(text), as_columns(label)
        if data is not None and task is None and not labels and len(spec.tasks) > 1:
            rows = examples_by_task(spec, data, texts, sheet, encoding)
        elif data is not None:
            task = self._task(task)
            rows = {task: file_examples(spec.tasks[task], data, texts, labels, sheet, encoding)}
        elif texts or labels or sheet or encoding:
            raise MinbertError(
                "Columns, a sheet and an encoding can be named only together with a file to score."
            )
        elif self._rows.is_without_rows and not details:
            return Scores(self._rows.recorded_scores(None if task is None else self._task(task)))
        else:
            fix = "To score another file, run: minbert evaluate MODEL FILE --task NAME"
            rows = self._rows.dev_or_given({}, fix, [] if task is None else [self._task(task)])
            if not rows:
                raise MinbertError(f"This model has no score, since it had no labelled rows. {fix}")
        given = [] if data is None else list(rows)
        return Scores(evaluate_rows(self._predictor, self._rows, rows, given, bool(details)))

    @checks_arguments
    def save(self, out: Location, *, overwrite: Flag = False) -> Path:
        """Write the model to a folder. Another model that is there is replaced only with `overwrite`."""
        folder = as_path(out)
        if self._trained:
            with staged(folder, overwrite=bool(overwrite)) as draft:
                write_model(self._trained, draft, with_report=self._trained.wants_report)
        else:
            copy_files(
                list(filter(Path.is_file, model_files(self._stored))), folder, overwrite=bool(overwrite)
            )
        if not self._is_at_home:
            self._settle_in(folder)
        return folder

    @checks_arguments
    def report(self, out: OptionalLocation = None, *, dev: Tables = None, encoding: Name = None) -> "Report":
        """The page on how far to trust the model. `dev` gives tasks other labelled rows, and `out` a file."""
        from minbert.report.page import read_history
        from minbert.report.rendering import require_page_name
        from minbert.report.rescore import Report, rescored_page

        path = None if out is None else require_page_name(as_path(out))
        history = (
            (self._trained.summary, self._trained.steps) if self._trained else read_history(self._stored)
        )
        name = self.folder.resolve().name if self.folder else "model"
        page = rescored_page(name, self._predictor, self._rows, history, dev or {}, encoding)
        if path:
            list_in_card(path := write_output(path, page))
        return Report(page, path)

    @checks_arguments
    def export(
        self,
        out: Location,
        *,
        int8: Flag = False,
        transformers: Name = None,
        dev: Tables = None,
        encoding: Name = None,
        unchecked: Flag = False,
        overwrite: Flag = False,
    ) -> Exported:
        """Write the model as ONNX, or one task for transformers, checked against the original."""
        if (int8 and transformers) or (dev and unchecked):
            pair = "--int8 or --transformers" if int8 and transformers else "--dev or --unchecked"
            raise MinbertError(f"Give {pair}, not both.")
        folder, precision = as_path(out), None if transformers else "int8" if int8 else "fp32"
        if self._home and folder.resolve() == self._home.folder.resolve():
            raise MinbertError(f"{folder} holds the model itself. Export to another folder.")
        require_room_for_export(folder, self._predictor.spec, precision, overwrite=bool(overwrite))

        from minbert.export.checked import export_onnx, export_task

        shared: dict[str, Any] = {"unchecked": bool(unchecked), "known": self._rows, "encoding": encoding}
        with staged(folder, overwrite=bool(overwrite)) as draft:
            if transformers:
                difference, about = export_task(self._stored, draft, dev or {}, transformers, **shared)
            else:
                difference, about = export_onnx(
                    self._stored, draft, dev or {}, quantized=bool(int8), **shared
                )
            size = sum(file.stat().st_size for file in draft.iterdir())
        return Exported(folder, size, difference, about)

    @cached_property
    def _rows(self) -> ModelRows:
        return ModelRows.of(self._stored)

    def _settle_in(self, folder: Path) -> None:
        self.folder, self._home = folder, _Home(folder.absolute(), read_spec(folder))

    @property
    def _is_at_home(self) -> bool:
        """A later cell may have put another model in the folder."""
        found = stored_spec(self._home.folder) if self._home else None
        return bool(self._home and found and found.model_dump() == self._home.spec.model_dump())

    @property
    def _stored(self) -> Path:
        """A folder that holds this very model. One that is only in memory gets a temporary one."""
        if self._home and self._is_at_home:
            return self._home.folder
        if not self._trained:
            raise MinbertError(f"{self.folder} no longer holds the model that was loaded. Load it again.")
        if not self._temporary:
            scratch = mkdtemp(prefix="minbert-")
            weakref.finalize(self, shutil.rmtree, scratch, ignore_errors=True)
            write_model(self._trained, Path(scratch, "model"), with_report=False)
            self._temporary = Path(scratch, "model")
        return self._temporary

    def _task(self, name: str | None) -> str:
        if name is None and len(self.tasks) > 1:
            raise MinbertError(f"Name a task. This model's tasks are {quoted(self.tasks)}.")
        name = self.tasks[0] if name is None else name
        self._predictor.spec.task(name)
        return name


ModelLike = Annotated[Model | StrictStr | os.PathLike[str], "a Model, or a model's folder"]


@checks_arguments
def load(path: Location, *, device: Device = "auto", precision: PrecisionName = None) -> Model:
    """Open a model or an export. `precision` is "auto", "fp32", "bf16" or "int8". Default: as trained."""
    folder = as_path(path)
    return Model(folder, open_predictor(folder, device, precision))


def stored_folder(model: object) -> Path:
    if isinstance(model, Model):
        return model._stored
    if isinstance(model, str | os.PathLike):
        return as_path(model)
    raise MinbertError(f"Expected a Model or a model's folder, but got {shown(model)}.")
