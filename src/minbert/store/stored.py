"""The files of a model's folder, and those of them that can be read without torch."""

import json
import os
import re
import zlib
from collections.abc import Iterable
from itertools import count, takewhile
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ValidationError
from safetensors import SafetensorError
from safetensors.numpy import load_file, save_file

from minbert.errors import MinbertError
from minbert.runtime import atomic
from minbert.store.model import EMBEDDING, EXPORT_VERSION, FORMAT_VERSION, ModelSpec
from minbert.text.tokenizer import Tokenizer

SPEC_FILE = "minbert.json"
WEIGHTS_FILE = "model.safetensors"
TOKENIZER_FILE = "tokenizer.json"
CONFIG_FILE = "config.toml"
EARLIER_CONFIG = "config-{}.toml"  # in a grown model: of its first run, its second and so on
KEPT_TABLE = "labels-{}-{}-{}.jsonl"  # in an updated model: by a task's number and name, and the split
SUMMARY_FILE = "summary.json"
METRICS_FILE = "metrics.jsonl"
REPORT_FILE = "report.html"
CARD_FILE = "README.md"
ROWS_FILE = "rows.safetensors"
GRAPH_FILE = "model.onnx"  # an export has this in place of the weights
HEAD_GRAPH = "head-{}.onnx"  # by a task's number, where its head reads windows or extra columns
EXAMPLE_FILE, EXPECTED_FILE = "example.mjs", "example-answers.json"  # in an export
CENTRES_FILE = "novelty.safetensors"  # only with a target precision
_CHECKED = (WEIGHTS_FILE, GRAPH_FILE, ROWS_FILE, CENTRES_FILE)


def read_spec(folder: Path) -> ModelSpec:
    atomic.finish_swap(folder)
    path = folder / SPEC_FILE
    if not path.is_file():
        unfinished = (folder / "checkpoint").is_dir()
        fix = "Its training has not finished: go on with --resume" if unfinished else "Give train's --out"
        raise MinbertError(f"{folder} is not a minbert model: it has no {SPEC_FILE}. {fix}.")
    _refuse_links(folder)
    try:
        tree = json.loads(path.read_bytes())
        if tree["format_version"] > FORMAT_VERSION:
            raise MinbertError(
                f"{folder} has format version {tree['format_version']}, and this minbert reads up to "
                f"{FORMAT_VERSION}. Upgrade minbert."
            )
        if tree.get("export") and tree["export"]["format_version"] > EXPORT_VERSION:
            raise MinbertError(f"{folder} was exported by a newer minbert. Upgrade minbert.")
        spec = ModelSpec.model_validate(tree)
    except (OSError, ValueError, KeyError, TypeError, RecursionError) as error:
        detail = first_problem(error) if isinstance(error, ValidationError) else error
        raise MinbertError(f"{path} is damaged ({detail}). Copy the model folder again.") from error
    return _with_centres(folder, spec)


def _with_centres(folder: Path, spec: ModelSpec) -> ModelSpec:
    wanted = {name: review for name, review in spec.reviews.items() if review.distances}
    if not wanted:
        return spec
    require_whole(folder, spec, [CENTRES_FILE])
    try:
        arrays = load_file(folder / CENTRES_FILE)
        found = {
            name: arrays[f"{name}.centres"].astype("<f2").reshape(-1, spec.shape.hidden) for name in wanted
        }
    except (OSError, SafetensorError, KeyError, ValueError) as error:
        raise MinbertError(
            f"{folder / CENTRES_FILE} is missing or damaged ({error}). Copy the model folder again."
        ) from error
    return spec.with_reviews(
        {name: wanted[name].model_copy(update={"centres": found[name].tobytes()}) for name in wanted}
    )


def _write_centres(folder: Path, spec: ModelSpec) -> None:
    arrays = {
        f"{name}.centres": np.frombuffer(review.centres, "<f2").reshape(-1, spec.shape.hidden)
        for name, review in spec.reviews.items()
        if review.centres
    }
    if arrays:
        with atomic.replacing(folder / CENTRES_FILE) as scratch:
            save_file(arrays, scratch)


def write_spec(folder: Path, spec: ModelSpec) -> ModelSpec:
    """Write this last: it vouches for the other files, and a folder that has it counts as finished."""
    _write_centres(folder, spec)
    present = [name for name in (*_CHECKED, *head_graphs(spec).values()) if (folder / name).is_file()]
    checksums = {name: checksum(folder / name) for name in present}
    sealed = spec.model_copy(update={"format_version": FORMAT_VERSION, "checksums": checksums})
    atomic.write_text(folder / SPEC_FILE, sealed.model_dump_json(indent=2) + "\n")
    return sealed


def head_graphs(spec: ModelSpec) -> dict[str, str]:
    """The files of an export's heads that cannot score a sequence by itself."""
    readers = [(i, name) for i, name in enumerate([EMBEDDING, *spec.tasks]) if name not in spec.tagging]
    return {
        name: HEAD_GRAPH.format(i) for i, name in readers if spec.in_windows(name) or spec.extras(name).width
    }


def checksum(path: Path) -> str:
    """CRC-32, since it is there to find damage, and every start-up waits for it."""
    crc = 0
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            crc = zlib.crc32(block, crc)
    return f"{crc:08x}"


def require_whole(folder: Path, spec: ModelSpec, names: Iterable[str]) -> None:
    for name in filter(spec.checksums.__contains__, names):
        path = folder / name
        try:
            reason = None if checksum(path) == spec.checksums[name] else "its checksum is wrong"
        except OSError as error:
            reason = error.strerror
        if reason:
            raise MinbertError(f"{path} is missing or damaged ({reason}). Copy the model folder again.")


def model_files(folder: Path) -> list[Path]:
    """All that minbert may have written for the model or export in this folder."""
    names = [SPEC_FILE, TOKENIZER_FILE, *_CHECKED, SUMMARY_FILE, METRICS_FILE, CARD_FILE, REPORT_FILE]
    names += [EXAMPLE_FILE, EXPECTED_FILE]
    heads = sorted(folder.glob(HEAD_GRAPH.format("[0-9]*")))
    return [*(folder / name for name in names), *heads, *stored_configs(folder), *_kept_tables(folder)]


def _kept_tables(folder: Path) -> list[Path]:
    name = re.compile(KEPT_TABLE.format(r"\d+", ".+", "(train|dev|test)"))
    return sorted(path for path in folder.glob("*.jsonl") if name.fullmatch(path.name))


def config_for_elsewhere(path: Path) -> str:
    """A stored config's text for another folder, from which it still finds the tables that this one keeps."""
    text = path.read_text(encoding="utf-8")
    for table in _kept_tables(path.parent):
        text = text.replace(f'"{table.name}"', json.dumps(str(table.resolve()), ensure_ascii=False))
    return text


def first_problem(error: ValidationError) -> str:
    problem = error.errors()[0]
    place, message = ".".join(map(str, problem["loc"])), problem["msg"].removeprefix("Value error, ")
    return f"{place}: {message}" if place else message


def _refuse_links(folder: Path) -> None:
    """A stranger's model must not lead to other files of this machine."""
    homes = [real := folder.resolve()]
    # The Hub's cache links to CACHE/models--NAME/blobs, and newer ones link on from there to CACHE/blobs.
    for repository in (above.parent for above in real.parents if above.name == "snapshots"):
        homes.append(repository / "blobs")
        if repository.name.startswith("models--"):
            homes.append(repository.with_name("blobs"))
    for path in filter(Path.is_symlink, model_files(folder)):
        if not any(Path(os.path.realpath(path)).is_relative_to(home) for home in homes):
            raise MinbertError(
                f"{path} is a link that leads out of the model's folder. Put a copy in its place."
            )


def read_summary(folder: Path) -> dict[str, Any]:
    return json.loads((folder / SUMMARY_FILE).read_bytes())


def stored_configs(folder: Path) -> list[Path]:
    """Of the runs that made a model, oldest first."""
    earlier = takewhile(Path.is_file, (folder / EARLIER_CONFIG.format(number) for number in count(1)))
    return [*earlier, *filter(Path.is_file, [folder / CONFIG_FILE])]


def read_tokenizer(folder: Path, spec: ModelSpec) -> Tokenizer:
    if not (folder / TOKENIZER_FILE).is_file():  # a published encoder's other files must not stand in
        raise MinbertError(f"{folder / TOKENIZER_FILE} is missing or damaged. Copy the model folder again.")
    tokenizer = Tokenizer.from_file(folder / TOKENIZER_FILE, spec.max_length, spec.vectors.prefix)
    if max(tokenizer.inner.get_vocab().values()) >= spec.shape.vocabulary:
        raise MinbertError(
            f"{folder / TOKENIZER_FILE} does not match {SPEC_FILE}. Copy the model folder again."
        )
    return tokenizer
