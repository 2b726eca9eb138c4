"""A trained model into a folder, and one model's files into another folder."""

import filecmp
import json
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from minbert.errors import MinbertError
from minbert.runtime import atomic
from minbert.spec.stored import (
    CONFIG_FILE,
    EARLIER_CONFIG,
    METRICS_FILE,
    REPORT_FILE,
    SPEC_FILE,
    SUMMARY_FILE,
    WEIGHTS_FILE,
    model_files,
    read_spec,
    write_spec,
)

if TYPE_CHECKING:
    from minbert.training.fit import Trained


def write_model(trained: "Trained", folder: Path, *, with_report: bool) -> None:
    from minbert.model.folder import save_weights  # copying a folder needs no torch
    from minbert.report.card import write_card

    *earlier, config = trained.configs
    texts = {EARLIER_CONFIG.format(number): text for number, text in enumerate(earlier, 1)} | {
        CONFIG_FILE: config,
        METRICS_FILE: "".join(json.dumps(record) + "\n" for record in trained.steps),
        SUMMARY_FILE: json.dumps(trained.summary, indent=2) + "\n",
    }
    trained.rows.write(folder)
    for name, text in texts.items():
        atomic.write_text(folder / name, text)
    write_card(folder, trained.spec, trained.summary)
    save_weights(folder, trained.tokenizer, trained.weights)
    write_spec(folder, trained.spec)
    if with_report:
        from minbert.report.page import report_page  # the plotting library is slow to import

        page = report_page(folder.resolve().name, trained.spec, trained.dev, trained.summary, trained.steps)
        atomic.write_text(folder / REPORT_FILE, page)


@contextmanager
def staged(out: Path, *, overwrite: bool) -> Iterator[Path]:
    """Yield a path at which to make a folder, whose files then go to `out`."""
    with TemporaryDirectory(prefix="minbert-") as scratch:
        yield (draft := Path(scratch, out.resolve().name or "model"))
        copy_files(list(draft.iterdir()), out, overwrite=overwrite)


def copy_files(files: list[Path], out: Path, *, overwrite: bool) -> None:
    """The same model may be saved again. Another one, or a file of the user's, needs `overwrite`."""
    if out.is_file():
        raise MinbertError(f"{out} is a file. Give a folder.")
    source, holds_model = files[0].parent, (out / SPEC_FILE).is_file()
    if holds_model and not (overwrite or _is_same_model(source, out)):
        raise MinbertError(
            f"{out} already holds another model. Choose another folder, or pass overwrite=True."
        )
    clashes = [
        path for path in files if (out / path.name).exists() and not filecmp.cmp(path, out / path.name, False)
    ]
    if clashes and not (overwrite or holds_model):
        raise MinbertError(f"This would overwrite {out / clashes[0].name}. Choose another folder.")
    names = {path.name for path in files}
    stale = [path for path in model_files(out) if holds_model and path.name not in names]
    with ExitStack() as drafts:  # none takes its place until all are written, and the description is last
        for path in sorted(files, key=lambda path: path.name != SPEC_FILE):
            shutil.copyfile(path, drafts.enter_context(atomic.replacing(out / path.name)))
    for path in stale:
        path.unlink(missing_ok=True)


def _is_same_model(source: Path, out: Path) -> bool:
    """The same weights, or exports of them. An export never takes the place of its model."""
    if not (source / SPEC_FILE).is_file():
        return False
    new, old = read_spec(source), read_spec(out)
    if new.export and old.export:
        return (new.tasks, new.shape, new.encoder) == (old.tasks, old.shape, old.encoder)
    return not (new.export or old.export) and filecmp.cmp(source / WEIGHTS_FILE, out / WEIGHTS_FILE, False)
