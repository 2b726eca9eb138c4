"""Real labelled texts, made untidy in the ways that real tables are: sent again, or written by one customer.

What is added to a text is fixed once for all draws, so that `kept_features` encodes it once.
"""

import random
from collections import defaultdict
from itertools import chain
from typing import NamedTuple

from benchmarks.inbox import read
from benchmarks.themes import read_themes

PATIENT_COMMENTS, RESPONDENTS = "patient-comments", 1500
MOST_TOGETHER = 5  # messages with one text, or texts of one customer

NAMES = ["Ana", "Bilal", "Chen", "Dora", "Emeka", "Freya", "Goran", "Hana", "Ivo", "Jun", "Kemal", "Lotte"]
OPENINGS = ["Hi,", "Hello team,", "Morning all.", "Me again.", "Dear {name},", "Re: ticket {number}."]
CLOSINGS = ["Thanks, {name}", "Any news?", "- {name}", "Ref {number}, {day} March", "(order #{number})"]
FILLERS = ["really", "just", "again", "now", "please", "so"]


class Table(NamedTuple):
    """Units are lists of rows that belong together. Training draws from the first kind only."""

    kind: str
    drawable: list[list[dict]]
    held_back: list[list[dict]]

    def split(self, rows, seed):
        """Whole units until there are so many rows, and all other units."""
        units, drawn = random.Random(seed).sample(self.drawable, len(self.drawable)), []
        while len(drawn) < rows:
            drawn += units.pop()
        return drawn, [*units, *self.held_back]


def tidy(name):
    """A row a unit, but for the patients' comments, where a unit is a respondent."""
    if name == PATIENT_COMMENTS:
        return Table("multilabel", _respondents(), [])
    train, test = ([[row] for row in read(f"suite/{name}/{split}.csv")] for split in ("train", "test"))
    return Table("classification", train, test)


def _respondents():
    units = defaultdict(list)
    for row in read_themes()[1]:
        group = row["Respondent ID"]
        units[group].append({"text": row["text"], "label": row["label"], "group": group})
    return random.Random(0).sample(list(units.values()), RESPONDENTS)


def with_copies(table):
    """Each text is sent one to five times. One message of a held-back text is enough to score it."""
    chance = random.Random(0)

    def messages(row):
        again = (_sent_again(row["text"], chance) for _ in range(chance.randrange(MOST_TOGETHER)))
        return [{"text": text, "label": row["label"]} for text in (row["text"], *again)]

    drawable, held_back = ([messages(unit[0]) for unit in units] for units in table[1:])
    return Table(table.kind, drawable, [[chance.choice(unit)] for unit in held_back])


def _sent_again(text, chance):
    """With a greeting, a signature or both. In a longer text, a word may also be dropped or added."""
    words = text.split()
    if len(words) >= 8 and chance.random() < 0.5:
        place = chance.randrange(1, len(words))
        words[place : place + 1] = chance.choice([[], [chance.choice(FILLERS), words[place]]])
    details = {"name": chance.choice(NAMES), "number": chance.randrange(10**5), "day": chance.randint(1, 31)}
    opening, closing = (chance.choice(phrases).format(**details) for phrases in (OPENINGS, CLOSINGS))
    return " ".join(chance.choice([[opening, *words], [*words, closing], [opening, *words, closing]]))


def with_customers(table):
    """A customer writes one to five different texts of one class, each with the same words about themselves.

    Those words give the class away in training, and say nothing about another customer.
    """
    if "group" in table.drawable[0][0]:
        return table
    chance = random.Random(0)
    words = sorted(
        {word for (row,) in table.drawable for word in row["text"].lower().split() if word.isalpha()}
    )

    def customers(units):
        by_class = defaultdict(list)
        for (row,) in units:
            by_class[row["label"]].append(row)
        for rows in by_class.values():
            while rows:
                account, count = " ".join(chance.sample(words, 2)), chance.randint(1, MOST_TOGETHER)
                yield [row | {"text": f"{account}: {row['text']}", "group": account} for row in rows[:count]]
                del rows[:count]

    return Table(table.kind, *(list(customers(units)) for units in table[1:]))


def rows_of(units):
    return list(chain.from_iterable(units))
