"""A trained model into a folder, one model's files into another folder, and what may be written over."""

import filecmp
import json
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from minbert.errors import MinbertError
from minbert.runtime import atomic, outputs
from minbert.store.model import ModelSpec
from minbert.store.stored import (
    CONFIG_FILE,
    EARLIER_CONFIG,
    GRAPH_FILE,
    METRICS_FILE,
    REPORT_FILE,
    ROWS_FILE,
    SPEC_FILE,
    SUMMARY_FILE,
    WEIGHTS_FILE,
    model_files,
    read_spec,
    write_spec,
)

if TYPE_CHECKING:
    from minbert.fit.fit import Trained

_OR_OVERWRITE = "Choose another folder, or pass overwrite=True."


def write_model(trained: "Trained", folder: Path, *, with_report: bool) -> None:
    from minbert.model.folder import save_weights  # copying a folder needs no torch
    from minbert.store.card import write_card

    *earlier, config = trained.configs
    configs = {EARLIER_CONFIG.format(number): text for number, text in enumerate(earlier, 1)}
    configs[CONFIG_FILE] = config
    texts = configs | {
        METRICS_FILE: "".join(json.dumps(record) + "\n" for record in trained.steps),
        SUMMARY_FILE: json.dumps(trained.summary, indent=2) + "\n",
    }
    trained.rows.write(folder)
    for name, text in (texts | dict(trained.tables)).items():
        atomic.write_text(folder / name, text)
    quoting = [*[REPORT_FILE] * with_report, *trained.tables]
    quoting += [name for name, text in configs.items() if _holds_descriptions(text)]
    write_card(folder, trained.spec, trained.summary, quoting)
    save_weights(folder, trained.tokenizer, trained.weights)
    write_spec(folder, trained.spec)
    if with_report:
        from minbert.predict.torch_backend import load_predictor
        from minbert.report.page import report_page  # the plotting library is slow to import

        predictor = load_predictor(folder, "cpu", "auto")  # it only explains a few mistakes
        page = report_page(folder.resolve().name, predictor, trained.dev, trained.summary, trained.steps)
        atomic.write_text(folder / REPORT_FILE, page)
        outputs.remember(folder / REPORT_FILE)  # so that `report` may replace it


def _holds_descriptions(config: str) -> bool:
    """Of a codebook, whose examples may be rows. Most configs only name the codebook's file."""
    books = (task.get("codebook") for task in tomllib.loads(config)["tasks"].values())
    return any(row.get("description") for book in books if isinstance(book, list) for row in book)


@contextmanager
def staged(out: Path, *, overwrite: bool) -> Iterator[Path]:
    """Yield a path at which to make a folder, whose files then go to `out`."""
    with TemporaryDirectory(prefix="minbert-") as scratch:
        yield (draft := Path(scratch, out.resolve().name or "model"))
        copy_files(list(draft.iterdir()), out, overwrite=overwrite)


def copy_files(files: list[Path], out: Path, *, overwrite: bool) -> None:
    """The same model may be saved again. Another one, or a file of the user's, needs `overwrite`."""
    _require_folder(out)
    atomic.finish_swap(out)
    if overwrite:
        names = {path.name for path in files}
        stale = [path for path in model_files(out) if (out / SPEC_FILE).is_file() and path.name not in names]
    else:
        files, stale = _harmless(files, out), []
    atomic.swap_files(out, files, stale)


def _harmless(files: list[Path], out: Path) -> list[Path]:
    """The files to write. Where the model is there already, a card that someone has edited stays."""
    source, new = files[0].parent, [path for path in files if not (out / path.name).exists()]
    if (out / SPEC_FILE).is_file():
        if not _is_same_model(source, out):
            raise _holds_another(out)
        return [path for path in files if path in new or path.name in (SPEC_FILE, ROWS_FILE)]
    if clashes := [path for path in files if path not in new and not _are_equal(path, out / path.name)]:
        raise _would_overwrite(out / clashes[0].name)
    return new


def require_room_for_export(out: Path, spec: ModelSpec, precision: str | None, *, overwrite: bool) -> None:
    """What `copy_files` would refuse, as far as it shows before the work. `precision` is that of ONNX."""
    from minbert.export.contents import shareable

    _require_folder(out)
    if overwrite:
        return
    if (out / SPEC_FILE).is_file():
        old = stored_spec(out)
        if not (
            old
            and old.export
            and old.export.precision == precision
            and _described_alike(old, shareable(spec))
        ):
            raise _holds_another(out)
    elif precision:
        unwritten = (REPORT_FILE, WEIGHTS_FILE)
        if taken := [path for path in model_files(out) if path.exists() and path.name not in unwritten]:
            raise _would_overwrite(taken[0])


def stored_spec(folder: Path) -> ModelSpec | None:
    try:
        return read_spec(folder)
    except MinbertError:
        return None


def _is_same_model(source: Path, out: Path) -> bool:
    new, old = stored_spec(source), stored_spec(out)
    if not (new and old and _described_alike(new, old)):
        return False
    weights = GRAPH_FILE if new.export else WEIGHTS_FILE
    return _are_equal(source / weights, out / weights)


def _described_alike(one: ModelSpec, other: ModelSpec) -> bool:
    about_files = {"format_version", "checksums", "export"}
    return one.model_dump(exclude=about_files) == other.model_dump(exclude=about_files)


def _are_equal(one: Path, other: Path) -> bool:
    return other.is_file() and filecmp.cmp(one, other, shallow=False)


def _require_folder(out: Path) -> None:
    if out.is_file():
        raise MinbertError(f"{out} is a file. Give a folder.")


def _holds_another(out: Path) -> MinbertError:
    return MinbertError(f"{out} already holds another model or export. {_OR_OVERWRITE}")


def _would_overwrite(path: Path) -> MinbertError:
    return MinbertError(f"This would overwrite {path}. {_OR_OVERWRITE}")
