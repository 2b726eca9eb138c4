"""The audit of a whole run: each task's rows, labels and baseline, and all findings."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

from minbert.audit import coders, extras, rows, tokens
from minbert.audit.classes import class_findings
from minbert.audit.dates import doubtful_dates
from minbert.audit.finding import Finding
from minbert.audit.mail import mail_findings
from minbert.audit.spans import span_findings
from minbert.corpus.corpus import TaskData
from minbert.errors import quoted
from minbert.evaluate.scores import overall
from minbert.plan.plan import Plan
from minbert.runtime.console import counted
from minbert.tables.cells import excerpt


@dataclass(frozen=True)
class Audit:
    tasks: dict[str, dict[str, Any]]
    baseline: float | None  # overall
    findings: list[Finding]

    def as_json(self) -> dict[str, Any]:
        findings = [finding.as_json() for finding in self.findings]
        return {"tasks": self.tasks, "baseline": self.baseline, "findings": findings}

    def lines(self) -> Iterator[str]:
        for name, task in self.tasks.items():
            sizes = ", ".join(f"{count:,} {split}" for split, count in task["rows"].items() if count)
            if not task["rows"]["train"]:
                yield f"{name}: {len(task['labels']['classes'])} described classes, and no rows."
                continue
            scoring = " (dev is split from train)" if task["dev_is_split"] else ""
            if task["folds"] > 1:
                scoring = f" (scored out of fold, in {task['folds']} folds)"
            yield f"{name}: {task['kind']}. Rows: {sizes}{scoring}."
            baseline = f"Ignoring the text scores {task['metric']} {task['baseline']:.3f}."
            yield f"  {_labels_in_words(task['labels'], task['rows']['train'])}. {baseline}"
            if "extra_columns" in task:
                yield f"  {extras.in_words(task['extra_columns'])}"
            if "coders" in task:
                yield f"  {coders.in_words(task['coders'])}"
        yield from map(str, self.findings)

    def coders_in_full(self) -> Iterator[str]:
        for name, task in self.tasks.items():
            yield from coders.in_full(name, task["coders"]) if "coders" in task else ()


def audit(plan: Plan) -> Audit:
    merged: dict[str, Finding] = {}  # tasks that share a table find the same things in it
    agreements = {name: coders.coders_of(task) for name, task in plan.corpus.labelled.items()}
    for name, task in plan.corpus.labelled.items():
        for finding in chain(_findings(plan, name), coders.coder_findings(task, agreements[name])):
            tasks = merged.get(str(finding), finding).tasks
            merged[str(finding)] = replace(finding, tasks=tuple(dict.fromkeys([*tasks, name])))
    tasks_seen = {
        name: _overview(task, plan.settings.folds if name in plan.corpus.cross_validated else 1)
        | ({"coders": agreements[name]} if agreements.get(name) else {})
        for name, task in plan.corpus.tasks.items()
    }
    baseline = overall(plan.spec, {n: {"score": tasks_seen[n]["baseline"]} for n in plan.corpus.labelled})
    return Audit(tasks_seen, baseline, sorted(merged.values(), key=lambda finding: finding.level))


def _findings(plan: Plan, name: str) -> Iterator[Finding]:
    task, leaks = plan.corpus.tasks[name], [leak for leak in plan.corpus.leaks if leak.task == name]
    splits = {split: getattr(task, split) for split in ("train", "dev", "test", "tuning")}
    stripped = {s: replace(e, texts=list(plan.spec.stripped(name, e.texts))) for s, e in splits.items()}
    as_read = replace(task, **stripped)
    return chain(
        rows.skipped(task),
        rows.leaks(task, leaks, plan.config.train.keep_leaks),
        rows.empty_texts(as_read),
        mail_findings(task, plan.spec.strip),
        rows.conflicts(task),
        doubtful_dates(task),
        class_findings(task),
        span_findings(task, plan.tokenizer),
        tokens.cut_texts(
            as_read, plan.tokenizer, plan.spec.shape.max_length, in_windows=plan.spec.in_windows(name)
        ),
        extras.extra_findings(task),
        tokens.unknown_tokens(as_read, plan.tokenizer),
    )


def _overview(task: TaskData, folds: int) -> dict[str, Any]:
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
        "dev_is_split": bool(task.dev) and not task.config.dev,
        "folds": folds,
        "labels": task.kind.describe(task.train.labels),
        "metric": task.kind.metric,
        "baseline": task.kind.baseline(task.train.labels, (task.dev or task.train).labels)
        if task.train
        else None,
    } | ({"extra_columns": list(map(extras.described, task.extras.columns))} if task.extras.columns else {})


def _labels_in_words(labels: dict[str, Any], rows: int) -> str:
    if "types" in labels:
        spans, types = counted(sum(labels["types"].values()), "span"), labels["types"]
        without = counted(labels["rows_without_spans"], "row has", "rows have")
        return f"{spans} of {counted(len(types), 'type')}: {quoted(map(excerpt, types), 5)}. {without} none"
    if "classes" not in labels:
        return "Values from {min:g} to {max:g}, with mean {mean:.4g}".format(**labels)
    ranked = sorted(labels["classes"].items(), key=lambda item: -item[1])
    shares = [f'"{excerpt(name)}" {count / rows:.1%}' for name, count in ranked]
    shown = shares if len(shares) <= 6 else [*shares[:3], "...", *shares[-2:]]
    return f"{len(shares):,} classes: {', '.join(shown)}"
