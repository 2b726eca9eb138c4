"""A model card in the Hub's format. It quotes no text or label, so it can be shared where the data cannot."""

from pathlib import Path
from typing import Any

from huggingface_hub import EvalResult, ModelCardData

from minbert.runtime import atomic
from minbert.spec.model import ModelSpec
from minbert.spec.stored import CARD_FILE


def write_card(folder: Path, spec: ModelSpec, summary: dict[str, Any]) -> None:
    results, rows = [], []
    for name, task in spec.tasks.items():
        audited = summary["audit"]["tasks"].get(name)
        size = f"{audited['rows']['train']:,}" if audited else ""
        cells = [f"`{name}`", task.labels.kind + " of pairs" * (len(task.text) == 2), size]
        cells.append(task.labels.metric)
        for split in ("dev", "test"):
            own = summary.get(split, {}).get("tasks", {}).get(name)
            cells.append(f"{own['score']:.3f} on {own['n']:,} rows" if own else "")
            if own:
                figure = own["metric"], round(own["score"], 4)
                results.append(EvalResult("text-classification", name, name, *figure, dataset_split=split))
        rows.append(f"| {' | '.join(cells)} |")
    on_hub = not Path(spec.encoder).exists()
    base = f"`{spec.encoder}` at revision `{spec.encoder_revision}`" if on_hub else "an encoder from a folder"
    header = ModelCardData(
        library_name="minbert",
        base_model=spec.encoder if on_hub else None,
        tags=["minbert", "multi-task"],
        model_name=folder.resolve().name,
        eval_results=results,
    )
    first, pair = next((name, len(task.text) == 2) for name, task in spec.tasks.items())
    example = '("A text.", "Another.")' if pair else '"A text."'
    how = f"for {summary['steps']:,} steps on {summary['hardware']}"
    if "added_to" in summary:
        how = f"and then grown by the last {len(spec.tasks) - len(summary['added_to'])} of its tasks, {how}"
    if "teacher" in summary:
        how = f"on labels and a larger model's answers, {how}"
    lines = [
        f"---\n{header.to_yaml()}\n---\n",
        "# A minbert model\n",
        f"Fine-tuned from {base}, {how}. It reads up to "
        f"{spec.max_length} tokens a row. Its overall score on dev is {summary['dev']['overall']:.3f}.\n",
        "| Task | Kind | Training rows | Metric | Dev | Test |\n|---|---|---|---|---|---|",
        *rows,
        "\nDev rows calibrated the confidences, and chose among the saved models if there were several. The "
        "scores hold for texts like those, and the terms of the encoder and of the data apply.\n",
        f'```python\nimport minbert\n\nminbert.load("FOLDER").predict([{example}], task="{first}")\n```\n',
    ]
    atomic.write_text(folder / CARD_FILE, "\n".join(lines))
