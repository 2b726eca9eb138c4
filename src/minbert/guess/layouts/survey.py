"""A survey's table, in which each of several texts has a score of its own."""

from dataclasses import replace
from itertools import pairwise

from minbert.guess.columns import SampledColumn
from minbert.guess.kinds import Target, same_labels
from minbert.guess.labels import offer_the_rest, possible_targets
from minbert.guess.remarks import Remarks, listed
from minbert.guess.sample import Sample
from minbert.guess.texts import possible_texts
from minbert.guess.vocabulary import ENTAILMENT, GENERIC_LABEL, METADATA, SYMMETRIC, TEXT


def survey_targets(sample: Sample, named: list[SampledColumn], remarks: Remarks) -> list[Target]:
    """Nothing for another kind of table. A user who `named` some texts or scores gets only those tasks."""
    prose = possible_texts(sample, [])
    texts = [c for c in sample.columns if c in prose and (c.named(TEXT) or not c.named(METADATA))]
    found = possible_targets(sample, texts, 0, Remarks()) if len(texts) > 1 else []
    targets = [t for t in _partnered(texts, found) if not named or {*t.texts, *t.columns} & set(named)]
    if any(target.layout for target in found):  # themes, which may be ticked with excerpts
        return []
    if not targets or len(targets) < len(named):
        return []
    tasks = listed(f"{target.columns[0]} from {target.texts[0]}" for target in targets)
    remarks.choice(f"{sample}: each text seems to have a score of its own. Check these tasks: {tasks}.")
    offer_the_rest(sample, found, targets, remarks)
    return targets


def _partnered(texts: list[SampledColumn], found: list[Target]) -> list[Target]:
    """A text's score has its name. Or each text has one on the same side, and all are on one scale."""
    scores = {target.columns[0].position: target for target in found if len(target.columns) == 1}
    by_name = {text: _namesake(text, texts, list(scores.values())) for text in texts}
    before = {text: scores.get(text.position - 1) for text in texts}
    after = {text: scores.get(text.position + 1) for text in texts}
    for partners in (by_name, before, after):
        targets = [replace(score, texts=(text,)) for text, score in partners.items() if score]
        others = [score.columns[0] for score in found if score not in partners.values()]
        is_pair = any(column.named(GENERIC_LABEL | SYMMETRIC | ENTAILMENT) for column in others)
        if is_pair or len({target.columns for target in targets}) < 2:
            continue
        if partners is by_name or (
            partners[texts[0]] and all(same_labels(*two) for two in pairwise(targets))
        ):
            return targets
    return []


def _namesake(text: SampledColumn, texts: list[SampledColumn], scores: list[Target]) -> Target | None:
    telling_words = set(text.words).difference(*(other.words for other in texts if other is not text))
    matches = [score for score in scores if telling_words.intersection(score.columns[0].words)]
    matches = matches or [score for score in scores if "".join(score.columns[0].words) == "".join(text.words)]
    return matches[0] if len(matches) == 1 else None
