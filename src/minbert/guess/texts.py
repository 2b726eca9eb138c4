"""Which columns are the texts, and whether two of them make a pair."""

from dataclasses import replace
from itertools import permutations

from minbert.guess.columns import SampledColumn, spread
from minbert.guess.kinds import read_target
from minbert.guess.remarks import Remarks, listed
from minbert.guess.sample import Sample
from minbert.guess.vocabulary import ID, LABEL, METADATA, QUESTION, REPLY, ROLES, SIDES, TEXT

_MOST_QUESTIONS = 30


def possible_texts(sample: Sample, taken: list[SampledColumn]) -> list[SampledColumn]:
    """The likeliest comes first. `taken` are known to be labels."""
    free = [column for column in sample.candidates if column not in taken and _could_be_text(column)]
    found = [column for column in free if _is_prose(column)] or [c for c in free if _is_terms(c)]
    if any(column.variety > 0.5 for column in found):  # a bot's few replies would give the label away
        found = [column for column in found if not _is_canned(column)]
    return sorted(found, key=_rank, reverse=True)


def choose_texts(sample: Sample, taken: list[SampledColumn], remarks: Remarks) -> list[SampledColumn]:
    """One column, two for a pair, or none."""
    if not (found := possible_texts(sample, taken)):
        return []
    texts, why = _pair(found) or (found[:1], f"about {found[0].length:.0f} words a cell")
    what = "the pair of texts is" if len(texts) == 2 else "the text is"
    remarks.guess(f"{sample}: {what} {listed(texts)} ({why}).")
    return texts


def offer_other_texts(sample: Sample, used: list[SampledColumn], remarks: Remarks) -> None:
    if others := [c for c in possible_texts(sample, []) if c not in used and not c.named(METADATA)]:
        remarks.choice(f"{sample}: {listed(others)} could be the text too. Name one, or a pair, with --text.")


def is_survey_question(column: SampledColumn) -> bool:
    """A few questions, each put to many people. Unlike the first text of a pair, it is a category."""
    is_named = column.named(QUESTION) and not column.named(LABEL | ID)
    return is_named and len(column.counts) <= _MOST_QUESTIONS and column.variety <= 0.15


def have_roles(first: SampledColumn, second: SampledColumn) -> bool:
    """Whether the names give the texts different jobs, as a question's and an answer's do."""
    return any(
        first.named(before) and second.named(after) and not second.named(before) for before, after in ROLES
    )


def _could_be_text(column: SampledColumn) -> bool:
    is_id = bool(column.words) and column.words[-1] in ID
    is_other = is_id or column.structured or column.stamps or is_survey_question(column)
    return column.length >= 0.8 and not is_other


def _is_canned(column: SampledColumn) -> bool:
    """Unlike people's answers, of which some come only once."""
    return column.named(REPLY) and column.variety <= 0.25 and min(column.counts.values()) > 1


def _is_prose(column: SampledColumn) -> bool:
    if column.named(TEXT) and not column.named(LABEL):
        return column.variety > 0.5 or column.length >= 3
    unrepeated = list(column.counts.values()).count(1)  # many comments may just say "good", but not all
    varied = column.length >= 2 and (column.variety > 0.5 or unrepeated > max(10, 0.15 * len(column.filled)))
    # A question may come again with each of its answers.
    long = column.length >= 5 and len(column.counts) > 20 and not column.named(LABEL)
    if not (varied or long):
        return False
    target = read_target(replace(column, name=None) if _is_asked(column) else column)
    return target is None or target.kind == "classification"


def _is_asked(column: SampledColumn) -> bool:
    """Under "Why did you give that score this year?", the words "score" and "year" mean nothing."""
    return len(column.words) > 5


def _is_terms(column: SampledColumn) -> bool:
    """Single words, or a few texts over and over: the text only where there is nothing better."""
    cells = spread(column.filled)
    spelt = sum(not any(map(str.isdigit, cell)) for cell in cells) > 0.8 * len(cells)
    return not column.named(LABEL) and ((spelt and column.variety > 0.5) or column.length >= 3)


def _rank(column: SampledColumn) -> tuple[bool, bool, bool, float]:
    filled = len(column.filled) / len(column.cells)
    return (
        filled > 0.5,
        _is_asked(column) or not (column.named(METADATA) or column.is_nested),
        column.named(TEXT),
        column.length * filled,
    )


def _pair(found: list[SampledColumn]) -> tuple[list[SampledColumn], str] | None:
    # A pair with an empty side is no example, so an optional title is better left out.
    full = [column for column in found[:8] if len(column.filled) >= 0.95 * len(found[0].filled)]
    for first, second in permutations(full, 2):
        differences = [(a, b) for a, b in zip(first.words, second.words, strict=False) if a != b]
        if len(first.words) == len(second.words) and len(differences) == 1 and differences[0] in SIDES:
            return [first, second], "their names match"
    for first, second in permutations(full, 2):
        if have_roles(first, second):
            return [first, second], "their names go together"
    plain = [column for column in full if column.length >= 3 and not column.named(METADATA)]
    if len(plain) == 2 and not any(c.named(TEXT) for c in plain):
        shorter, longer = sorted(column.length for column in plain)
        if longer <= 3 * shorter:
            return sorted(plain, key=lambda column: column.position), "two columns of texts of like length"
    return None
