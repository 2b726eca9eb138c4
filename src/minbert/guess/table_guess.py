"""The texts and labels of one table: as the user named them, or else as guessed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from minbert.errors import MinbertError
from minbert.guess.columns import SampledColumn
from minbert.guess.kinds import Target, as_grades
from minbert.guess.labels import OWN_ANSWERS, choose_targets, named_targets, possible_targets
from minbert.guess.layouts.class_tables import column_per_class
from minbert.guess.layouts.repeated_rows import with_repeats_read
from minbert.guess.layouts.survey import survey_targets
from minbert.guess.remarks import Remarks, listed
from minbert.guess.sample import Sample
from minbert.guess.texts import choose_texts, offer_other_texts
from minbert.runtime.console import counted
from minbert.tables.cells import excerpt

Ref = str | int


@dataclass(frozen=True)
class Hints:
    """What the user said. A column applies to each table that has it."""

    text: Sequence[Ref] = ()
    label: Sequence[Ref] = ()
    id_count: int = 0
    headerless_only: bool = False  # positions are meant for the tables that have no names

    def columns(self, refs: Sequence[Ref], sample: Sample) -> list[SampledColumn]:
        return list(dict.fromkeys(column for ref in refs for column in self._find(ref, sample)))

    def check(self, samples: Sequence[Sample]) -> None:
        for flag, refs in (("--text", self.text), ("--label", self.label)):
            for ref in refs:
                if not any(self._find(ref, sample) for sample in samples):
                    has = "; ".join(f"{sample} has {_columns_of(sample)}" for sample in samples[:4])
                    raise MinbertError(
                        f'{flag} "{ref}" is not one column of any table: {has}. '
                        "Give a column's name, or its position counted from 1."
                    )

    def _find(self, ref: Ref, sample: Sample) -> list[SampledColumn]:
        if isinstance(ref, str) and ((columns := sample.find_all(ref)) or not ref.isdecimal()):
            return columns
        return [] if sample.has_header and self.headerless_only else sample.find_all(int(ref))


@dataclass
class TableGuess:
    sample: Sample
    texts: list[SampledColumn]  # of all its tasks
    targets: list[Target]
    remarks: Remarks  # kept apart until the table is known to be used

    @property
    def problem(self) -> str:
        if self.texts and (ours := [column for column in self.sample.columns if column.is_output]):
            return (
                f"{self.sample}: found no column of people's labels. {ours[0]} is none, since {OWN_ANSWERS}"
            )
        missing, flag = ("labels", "--label") if self.texts else ("texts", "--text")
        return (
            f"{self.sample}: found no column of {missing} among {_columns_of(self.sample)}. "
            f"Name it with {flag}, or add one."
            + " To find themes first, use minbert discover."
            * bool(self.texts)
        )


def guess_table(sample: Sample, hints: Hints) -> TableGuess:
    remarks = Remarks()
    labels, texts = hints.columns(hints.label, sample), hints.columns(hints.text, sample)
    if len(texts) > 2:
        raise MinbertError(f"{sample}: a task reads one text or a pair, but --text names {len(texts)}.")
    if both := [column for column in texts if column in labels]:
        raise MinbertError(f"{sample}: {both[0]} is given as both --text and --label. Choose one.")
    if not sample.has_header:
        remarks.guess(f"{sample}: the first row looks like data, not a header, so columns go by position.")
    if ours := [column for column in sample.columns if column.is_output]:
        remarks.guess(f"{sample}: passed over {listed(ours)}, which minbert wrote.")
    all_named = len(texts) == 2 or (texts and labels)
    if not all_named and (survey := survey_targets(sample, texts + labels, remarks)):
        return TableGuess(sample, [target.texts[0] for target in survey], survey, remarks)
    chosen = texts or choose_texts(sample, labels, remarks)
    if not chosen:
        return TableGuess(sample, [], [], remarks)
    if labels:
        targets = named_targets(sample, labels, chosen, hints.id_count)
    else:
        found = possible_targets(sample, chosen, hints.id_count, remarks)
        targets = choose_targets(sample, found, chosen[0], remarks)
    if not targets and not texts and (lists := column_per_class(sample)):
        return TableGuess(sample, list(lists.texts), [lists], Remarks())
    if not texts:
        offer_other_texts(sample, [*chosen, *(c for target in targets for c in target.columns)], remarks)
    if len(chosen) == 2 and not hints.id_count:
        targets = [target if target.layout else as_grades(target) for target in targets]
    targets = [replace(t, texts=tuple(chosen), layout=t.layout or sample.layout) for t in targets]
    return TableGuess(sample, chosen, [with_repeats_read(target, sample) for target in targets], remarks)


def _columns_of(sample: Sample) -> str:
    if sample.has_header:
        return listed(dict.fromkeys(f'"{excerpt(c.name)}"' if c.name else str(c) for c in sample.columns), 12)
    return f"{counted(len(sample.columns), 'column')} with no header"
