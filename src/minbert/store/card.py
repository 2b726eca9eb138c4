"""A model card in the Hub's format. It quotes no text, label or path, and says which files do."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from huggingface_hub import EvalResult, ModelCardData

from minbert.runtime import atomic
from minbert.store.model import ModelSpec
from minbert.store.stored import CARD_FILE, CONFIG_FILE, ROWS_FILE

_IN_AN_EXPORT = (
    "No file here holds a row's text, a hash of a row or a path. The names of tasks, columns and classes are "
    "here, and the categories of extra columns are here as hashes.\n"
)


def write_card(folder: Path, spec: ModelSpec, summary: dict[str, Any], quoting: Sequence[str] = ()) -> None:
    """`quoting` names the files of the folder that quote rows."""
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
        f"{start} {base}, {how}. It reads up to {spec.most_tokens:,} tokens a row. {score}.\n",
        "| Task | Kind | Training rows | Metric | Dev | Test |\n|---|---|---|---|---|---|",
        *rows,
        "\nThe scored rows calibrated the confidences, and chose among any saved models. The "
        "scores hold for texts like those, and the terms of the encoder and of the data apply.\n",
        f'```python\nimport minbert\n\nminbert.load("FOLDER").predict([{example}], task="{first}")\n```\n',
        "## What it holds of the data\n",
        _IN_AN_EXPORT if spec.export else _in_a_model(quoting),
    ]
    atomic.write_text(folder / CARD_FILE, "\n".join(lines))


def _in_a_model(quoting: Sequence[str]) -> str:
    listed = "".join(f"- `{name}`\n" for name in quoting)
    start = (
        f"These files quote rows, and no other does:\n\n{listed}\n" if quoting else "No file quotes a row. "
    )
    return (
        f"{start}A page that `minbert report` writes quotes rows too. `{CONFIG_FILE}` has the paths of the "
        f"data and any descriptions of classes, and `{ROWS_FILE}` has a hash of each row. To hand the model "
        "to others, use `minbert export`, which leaves all of these out.\n"
    )


def _figures(scores: dict[str, Any]) -> dict[str, float]:
    """Neither F1 of several labels says enough alone."""
    both = {key: scores[key] for key in ("micro_f1", "macro_f1")} if "micro_f1" in scores else {}
    return {metric: round(x, 4) for metric, x in ({scores["metric"]: scores["score"]} | both).items()}


def _score_in_words(task: dict[str, Any]) -> str:
    micro = f" (micro_f1 {task['micro_f1']:.3f})" if "micro_f1" in task.keys() - {task["metric"]} else ""
    return f"{task['score']:.3f}{micro} on {task['n']:,} rows" + (
        ", out of fold" if task.get("out_of_fold") else ""
    )
