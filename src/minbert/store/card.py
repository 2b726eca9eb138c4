"""A model card in the Hub's format. It quotes no text, label or path, and says which files do."""

import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from minbert.runtime import atomic
from minbert.store.model import ModelSpec
from minbert.store.stored import (
    CARD_FILE,
    CONFIG_FILE,
    EXAMPLE_FILE,
    EXPECTED_FILE,
    GRAPH_FILE,
    ROWS_FILE,
    SPEC_FILE,
)
from minbert.tasks.classes import Classes

_SOME_QUOTE, _NONE_QUOTES = "These files quote rows, and no other does:\n\n", "No file quotes a row.\n"
_IN_AN_EXPORT = (
    "No file here holds a row's text, a hash of a row or a path. The names of tasks, columns and classes are "
    "here, and the categories of extra columns are here as hashes. The weights were learned from the rows, "
    "and some belong to words, or pairs of words, that stood in three different texts or more.\n"
)


def write_card(folder: Path, spec: ModelSpec, summary: dict[str, Any], quoting: Sequence[str] = ()) -> None:
    """`quoting` names the files of the folder that quote rows."""
    from huggingface_hub import EvalResult, ModelCardData  # which serving an export does without

    results, rows = [], []
    for name, task in spec.tasks.items():
        audited = summary["audit"]["tasks"].get(name)
        size = f"{audited['rows']['train']:,}" if audited else ""
        cells = [f"`{name}`", task.labels.kind + " of pairs" * (len(task.text) == 2), size]
        cells.append(task.labels.metric)
        for split in ("dev", "test"):
            scores = summary.get(split, {}).get("tasks", {}).get(name)
            cells.append(_score_in_words(scores) if scores else "")
            for figure in _figures(scores).items() if scores else ():
                job = "token-classification" if task.labels.tags_tokens else "text-classification"
                results.append(EvalResult(job, name, name, *figure, dataset_split=split))
        rows.append(f"| {' | '.join(cells)} |")
    on_hub = bool(spec.encoder_revision)
    base = f"`{spec.encoder}` at revision `{spec.encoder_revision}`" if on_hub else "an encoder from a folder"
    most_tokens = min(map(spec.most_tokens, spec.tasks))
    header = ModelCardData(
        library_name="minbert",
        base_model=spec.encoder if on_hub else None,
        tags=["minbert", "multi-task"],
        model_name="export" if spec.export else folder.resolve().name,
        eval_results=results,
    )
    first, pair = next((name, len(task.text) == 2) for name, task in spec.tasks.items())
    example = '("A text.", "Another.")' if pair else '"A text."'
    if spec.extras(first).names:
        example = json.dumps(dict.fromkeys(map(str, spec.tasks[first].columns), ""), ensure_ascii=False)
    start = "Fine-tuned from" if summary["steps"] else "Heads fitted on the vectors of"
    how = f"on {summary['hardware']}"
    if summary["steps"]:
        how = f"for {summary['steps']:,} steps {how}"
    overall = summary["dev"]["overall"]
    score = (
        "It has no score, since it had no labelled rows"
        if overall is None
        else f"Its overall score on dev is {overall:.3f}"
    )
    if "added_to" in summary:
        how = f"and then grown by the last {len(spec.tasks) - len(summary['added_to'])} of its tasks, {how}"
    if "teacher" in summary:
        how = f"on labels and a larger model's answers, {how}"
    lines = [
        f"---\n{header.to_yaml()}\n---\n",
        "# A minbert model\n",
        f"{start} {base}, {how}. It reads up to {most_tokens:,} tokens a row. {score}.\n",
        "| Task | Kind | Training rows | Metric | Dev | Test |\n|---|---|---|---|---|---|",
        *rows,
        "\nThe scored rows calibrated the confidences, and chose among any saved models. The "
        "scores hold for texts like those, and the terms of the encoder and of the data apply.\n",
        f'```python\nimport minbert\n\nminbert.load("FOLDER").predict([{example}], task="{first}")\n```\n',
        *([_other_languages(spec)] if spec.export else []),
        "## What it holds of the data\n",
        _IN_AN_EXPORT if spec.export else _in_a_model(spec, quoting),
    ]
    atomic.write_text(folder / CARD_FILE, "\n".join(lines))


def _other_languages(spec: ModelSpec) -> str:
    needs = [f"`{name}` needs its tags decoded into spans." for name in spec.tagging]
    needs += [
        f"`{name}` needs its extra columns as inputs." for name in spec.tasks if spec.extras(name).names
    ]
    return (
        "## From another language\n\n"
        f"`{GRAPH_FILE}` gives final answers, as `TASK_prediction`, `TASK_confidence` and so on. "
        f"`{EXAMPLE_FILE}` is a whole program for Node.js, and says at its top how to run it. To check a "
        f"port, `{EXPECTED_FILE}` has made-up texts with their answers. {' '.join(needs)}".rstrip()
        + "\n"
    )


def _in_a_model(spec: ModelSpec, quoting: Sequence[str]) -> str:
    has_codebook = any(isinstance(kind, Classes) and kind.descriptions for kind in spec.kinds.values())
    listed = "".join(f"- `{name}`\n" for name in [*quoting, *[SPEC_FILE] * has_codebook])
    why = (
        "A file that holds a codebook's descriptions is listed, since its examples may be rows. "
        * has_codebook
    )
    return (
        f"{_SOME_QUOTE + listed if listed else _NONE_QUOTES}\n{why}`{CONFIG_FILE}` has the paths of the "
        f"data, and `{ROWS_FILE}` has a hash of each row. To hand the model to others, use `minbert export`, "
        "which leaves all of these out.\n"
    )


def list_in_card(page: Path) -> None:
    """For a page that quotes rows, and was written later. It does nothing outside a model's folder."""
    card, line = page.with_name(CARD_FILE), f"- `{page.name}`\n"
    with suppress(OSError, ValueError):  # the card is the user's to edit or delete
        text = card.read_text(encoding="utf-8")
        listed = text.replace(_NONE_QUOTES, _SOME_QUOTE).replace(_SOME_QUOTE, _SOME_QUOTE + line)
        if line not in text and listed != text:
            atomic.write_text(card, listed)


def _figures(scores: dict[str, Any]) -> dict[str, float]:
    """Neither F1 of several labels says enough alone."""
    both = {key: scores[key] for key in ("micro_f1", "macro_f1")} if "micro_f1" in scores else {}
    return {metric: round(x, 4) for metric, x in ({scores["metric"]: scores["score"]} | both).items()}


def _score_in_words(task: dict[str, Any]) -> str:
    micro = f" (micro_f1 {task['micro_f1']:.3f})" if "micro_f1" in task.keys() - {task["metric"]} else ""
    return f"{task['score']:.3f}{micro} on {task['n']:,} rows" + (
        ", out of fold" if task.get("out_of_fold") else ""
    )
