"""The steps of `init`, in order."""

import os
import tomllib
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from minbert.errors import MinbertError
from minbert.guess.codebooks import CodebookTask, codebook_tasks, split_off_codebooks
from minbert.guess.discover import Location, absolute, discover
from minbert.guess.encoder import choose_encoder, choose_max_length, mention_html
from minbert.guess.groups import group_tables
from minbert.guess.label_names import read_name_list
from minbert.guess.proposal import Proposal
from minbert.guess.remarks import Remarks
from minbert.guess.render import render
from minbert.guess.sample import read_samples
from minbert.guess.table_guess import Hints, Ref, guess_table
from minbert.guess.tasks import Task, plan_tasks
from minbert.runtime.atomic import write_text
from minbert.runtime.home import expanded

PathArgument = str | os.PathLike[str]


def init(
    files: PathArgument | Sequence[PathArgument] | Any,
    out: PathArgument | None = None,
    *,
    text: Ref | Sequence[Ref] | None = None,
    label: Ref | Sequence[Ref] | None = None,
    label_names: PathArgument | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
) -> Proposal:
    """Propose a config for labelled tables, folders of them or one frame, and write it to any `out`.

    `text` and `label` are columns' names, or positions from 1, that replace the guess where a table has them.
    """
    for name, value in (("sheet", sheet), ("encoding", encoding)):
        if not isinstance(value, str | None):
            raise MinbertError(f"{name}: expected a name, but got {value!r:.60}.")
    text, label = _columns("text", text), _columns("label", label)
    target = None if out is None else _path("out", out)
    given = None if label_names is None else read_name_list(absolute(_path("label_names", label_names)))
    is_frame = hasattr(files, "columns")
    if is_frame and target:
        raise MinbertError("A file cannot name a frame's rows. Omit out, and train on the result's .config.")
    if is_frame:
        locations, name_lists = [Location(Path("the data"), frame=files)], list[Path]()
    else:
        paths = [_path("files", file) for file in _as_list(files)]
        locations, name_lists = discover(paths, sheet, encoding, given.path if given else None)

    remarks = Remarks()
    names = [ref for ref in (*text, *label) if isinstance(ref, str) and not ref.isdecimal()]
    samples = read_samples(locations, names, remarks)
    codebooks, samples = split_off_codebooks(samples) if not label else ([], samples)
    hints = Hints(text, label, given.count if given else 0, not all(s.has_header for s in samples))
    if samples:
        hints.check(samples)
    tasks: Sequence[Task | CodebookTask]
    tables = [guess_table(sample, hints) for sample in samples if codebooks]
    if codebooks and not any(table.targets for table in tables):
        tasks = codebook_tasks(codebooks, text or [c.ref for table in tables for c in table.texts], remarks)
        encoder, max_length = choose_encoder([book.as_texts() for book in codebooks] + tables, remarks), None
    else:
        groups = group_tables(samples, hints, remarks)
        tasks = plan_tasks(groups, given, [read_name_list(path) for path in name_lists], codebooks, remarks)
        tables = [group.table for group in groups]
        encoder, max_length = choose_encoder(tables, remarks), choose_max_length(tables, remarks)
        mention_html(tables, remarks)

    toml = render(tasks, encoder, max_length, target.parent.resolve() if target else Path.cwd())
    config = tomllib.loads(render(tasks, encoder, max_length, folder=None))
    if is_frame:
        config["tasks"] = {name: task | {"train": files} for name, task in config["tasks"].items()}
    if target:
        _write(target, toml)
    said = (remarks.guesses, remarks.doubts + remarks.choices, remarks.doubts)
    return Proposal(toml, config, *(list(dict.fromkeys(sentences)) for sentences in said))


def _as_list(value: object) -> list[Any]:
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str | Mapping) else [value]


def _path(argument: str, value: object) -> Path:
    if not isinstance(value, str | os.PathLike):
        expected = "a path, a list of paths or one data frame" if argument == "files" else "a path"
        raise MinbertError(f"{argument}: expected {expected}, but got a {type(value).__name__}.")
    return Path(expanded(value))


def _columns(argument: str, value: object) -> list[Ref]:
    refs = [] if value is None else _as_list(value)
    if not all(isinstance(ref, str) or type(ref) is int for ref in refs):
        raise MinbertError(f"{argument}: expected columns' names or positions from 1, but got {value!r:.60}.")
    return refs


def _write(out: Path, toml: str) -> None:
    try:
        if not os.path.lexists(out):
            write_text(out, toml)
        elif not out.is_file() or out.read_bytes() != toml.encode():
            raise MinbertError(f"{out} already exists. Delete it, or name another file with --out.")
    except UnicodeEncodeError as error:
        near = ascii(toml[max(0, error.start - 20) : error.end + 20])
        raise MinbertError(f"A config cannot hold a path that is not UTF-8 ({near}). Rename it.") from None
    except OSError as error:
        raise MinbertError(f"{out} cannot be read: {error.strerror}. Name another with --out.") from error
