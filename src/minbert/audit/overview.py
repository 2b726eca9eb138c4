"""The audit of a whole run: each task's rows, labels and baseline, and all findings."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain
from statistics import fmean
from typing import Any

import numpy as np

from minbert.audit import rows, tokens
from minbert.audit.classes import class_findings
from minbert.audit.finding import Finding
from minbert.data.tables.cells import excerpt
from minbert.tasks.corpus import TaskData
from minbert.training.plan import Plan


@dataclass(frozen=True)
class Audit:
    tasks: dict[str, dict[str, Any]]
    baseline: float  # overall
    findings: list[Finding]

    def as_json(self) -> dict[str, Any]:
        findings = [finding.as_json() for finding in self.findings]
        return {"tasks": self.tasks, "baseline": self.baseline, "findings": findings}

    def lines(self) -> Iterator[str]:
        for name, task in self.tasks.items():
            sizes = ", ".join(f"{count:,} {split}" for split, count in task["rows"].items() if count)
            own = " (dev is split from train)" if task["dev_is_split"] else ""
            yield f"{name}: {task['kind']}. Rows: {sizes}{own}."
            baseline = f"Ignoring the text scores {task['metric']} {task['baseline']:.3f} on dev."
            yield f"  {_labels_in_words(task['labels'], task['rows']['train'])}. {baseline}"
        yield from map(str, self.findings)


def audit(plan: Plan) -> Audit:
    merged: dict[str, Finding] = {}  # tasks that share a table find the same things in it
    for name in plan.corpus.tasks:
        for finding in _findings(plan, name):
            tasks = merged.get(str(finding), finding).tasks
            merged[str(finding)] = replace(finding, tasks=tuple(dict.fromkeys([*tasks, name])))
    tasks_seen = {name: _overview(task) for name, task in plan.corpus.tasks.items()}
    baseline = fmean(t.kind.towards_overall(tasks_seen[n]["baseline"]) for n, t in plan.corpus.tasks.items())
    return Audit(tasks_seen, baseline, sorted(merged.values(), key=lambda finding: finding.level))


def _findings(plan: Plan, name: str) -> Iterator[Finding]:
    task, leaks = plan.corpus.tasks[name], [leak for leak in plan.corpus.leaks if leak.task == name]
    return chain(
        rows.skipped(task),
        rows.leaks(task, leaks, plan.config.train.keep_leaks),
        rows.empty_texts(task),
        rows.totals(task),
        rows.conflicts(task),
        class_findings(task),
        tokens.cut_texts(task, plan.tokenizer, plan.spec.shape.max_length),
        tokens.unknown_tokens(task, plan.tokenizer),
    )


def _overview(task: TaskData) -> dict[str, Any]:
    constant = np.tile(task.kind.constant_output(task.train.labels), (len(task.dev), 1))
    splits = {"train": task.train, "dev": task.dev, "test": task.test}
    return {
        "kind": task.kind.kind,
        "files": [
            {
                "file": file.table.name,
                "split": split,
                "rows": file.rows,
                "unlabelled": len(file.unlabelled_lines),
            }
            for split, examples in splits.items()
            for file in (examples.files if getattr(task.config, split) else ())
        ],
        "rows": {split: len(examples) for split, examples in (splits | {"tuning": task.tuning}).items()},
        "dev_is_split": not task.config.dev,
        "labels": task.kind.describe(task.train.labels),
        "metric": task.kind.metric,
        "baseline": task.kind.metrics(constant, task.dev.labels)[task.kind.metric],
    }


def _labels_in_words(labels: dict[str, Any], rows: int) -> str:
    if "classes" not in labels:
        return "Values from {min:g} to {max:g}, with mean {mean:.4g}".format(**labels)
    ranked = sorted(labels["classes"].items(), key=lambda item: -item[1])
    shares = [f'"{excerpt(name)}" {count / rows:.1%}' for name, count in ranked]
    shown = shares if len(shares) <= 6 else [*shares[:3], "...", *shares[-2:]]
    return f"{len(shares):,} classes: {', '.join(shown)}"
