"""Where several people coded the same training rows: how well they agree, and where they differ."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from minbert.audit.finding import Finding, Where, as_given
from minbert.corpus.corpus import TaskData
from minbert.data.examples import Examples
from minbert.data.layouts.coders import Vote, ballots
from minbert.errors import quoted
from minbert.runtime.console import counted
from minbert.tables.cells import excerpt
from minbert.tasks.agreement import agreement

LOW_ALPHA = 0.667  # the least from which Krippendorff would draw even tentative conclusions
FEWEST_SHARED_ROWS, LEAST_SHARE = 10, 0.3  # of the smaller file, for two files to look like two coders'


def coders_of(task: TaskData) -> dict[str, Any] | None:
    """Their agreement as JSON, or None for a task with one coder. It quotes no text."""
    rows = as_given(task)["train"]
    shared = _stated_votes(rows) or _votes_of_files(rows)
    if not shared:
        return None
    differences = [
        {
            "place": rows.files[votes[0].file].table.place(votes[0].line),
            "labels": {vote.coder: _shown(task, vote.label) for vote in votes},
        }
        for votes in shared
        if _differ(task, votes)
    ]
    names = list(dict.fromkeys(vote.coder for votes in shared for vote in votes))
    scores = agreement(task.kind, [[vote.label for vote in votes] for votes in shared])
    return {"names": names, "rows": len(shared), **scores, "differences": differences}


def coder_findings(task: TaskData, coders: dict[str, Any] | None) -> Iterator[Finding]:
    if coders is None:
        return
    rows = as_given(task)["train"]
    where = Where.of("train", rows.files[0].table)
    if not _stated_votes(rows):
        message = f"{counted(coders['rows'], 'text is', 'texts are')} in several files, and so counted twice."
        fix = 'If each file is one coder\'s, set layout = "file_per_coder".'
        yield Finding("warning", "coders", where, coders["rows"], message, fix)
    elif count := len(coders["differences"]):
        is_low = coders["alpha"] is not None and coders["alpha"] < LOW_ALPHA
        message = (
            f"the coders differ on {counted(count, 'row')}. What they settled on counts, or else the "
            "majority, or else the first coder."
        )
        fix = "Settle those rows, which minbert check lists."
        yield Finding("warning" if is_low else "note", "coders", where, count, message, fix)


def in_words(coders: dict[str, Any]) -> str:
    scores = ", ".join(f"{metric} {value:.3f}" for metric, value in coders["metrics"].items())
    alpha = "" if coders["alpha"] is None else f"Krippendorff's alpha is {coders['alpha']:.3f}. "
    return (
        f"The coders {quoted(map(excerpt, coders['names']), 4)} share {counted(coders['rows'], 'row')}. "
        f"{alpha}One scores against another: {scores or 'nothing, as all labels are equal'}."
    )


def in_full(task: str, coders: dict[str, Any]) -> Iterator[str]:
    """The agreement by class, the worst first, and the rows that differ."""
    if classes := sorted(coders["classes"].items(), key=lambda item: (item[1]["alpha"] or 0, item[1]["f1"])):
        yield f"\n{task}: agreement by class\n   alpha     F1    rows"
    for name, scores in classes:
        alpha = "" if scores["alpha"] is None else f"{scores['alpha']:.3f}"
        yield f"  {alpha:>6}  {scores['f1']:.3f}  {scores['rows']:6,}  {excerpt(name, 70)}"
    if differences := coders["differences"]:
        yield f"\n{task}: the coders differ on {counted(len(differences), 'row')}"
    for row in differences:
        labels = "; ".join(f"{excerpt(coder)}: {excerpt(said, 200)}" for coder, said in row["labels"].items())
        yield f"  {row['place']}: {labels}"


def _stated_votes(rows: Examples) -> list[Sequence[Vote]]:
    files = {file.identity: file for file in rows.files if file.votes}
    return [votes for file in files.values() for _, votes in sorted(file.votes.items())]


def _votes_of_files(rows: Examples) -> list[Sequence[Vote]]:
    """Files that the config lists as plain data, but that label much the same texts."""
    firsts: dict[object, int] = {}
    numbers = [firsts.setdefault(file.identity, len(firsts)) for file in rows.files]
    if len(firsts) < 2:
        return []
    names = [rows.files[number].table.name for number in range(len(firsts))]
    names = [name if names.count(name) == 1 else f"{name} {i}" for i, name in enumerate(names, 1)]
    places = [(numbers[file], line) for file, line in rows.origins.tolist()]
    votes = (
        (rows.texts[row], Vote(names[places[row][0]], rows.labels[row], *places[row]))
        for row in sorted(range(len(rows)), key=places.__getitem__)
    )
    shared: list[Sequence[Vote]] = [every for _, every in ballots(votes) if len(every) > 1]
    smallest = min(Counter(file for file, _ in places).values())
    return shared if len(shared) >= max(FEWEST_SHARED_ROWS, LEAST_SHARE * smallest) else []


def _differ(task: TaskData, votes: Sequence[Vote]) -> bool:
    labels = [vote.label for vote in votes]
    if task.kind.unseen(labels):  # a class that only an outvoted coder gave
        return len({frozenset(task.kind.classes_of(label)) for label in labels}) > 1
    return task.kind.disagree(labels)


def _shown(task: TaskData, label: Any) -> str:
    if task.kind.unseen([label]):
        return ", ".join(map(str, task.kind.classes_of(label)))
    return task.kind.shown(label) or "(none)"
