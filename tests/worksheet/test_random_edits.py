"""Whatever people do to a worksheet, exactly their labels are learned, or it is refused."""

import random
from collections import Counter
from dataclasses import dataclass

import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from sheets import CODES, learned, worksheet
from toy import MOODS, PETS

from minbert import MinbertError
from minbert.tables import write_table

FIELDS = {
    "one": ["mood_label"],
    "joined": ["pets", "pets_label", "pets_label_2"],
    "codes": CODES,
    "ticks": PETS,
}


@dataclass
class Column:
    name: str
    role: str  # the name that it was written with, or "" for a copy
    cells: list


class Sheet:
    def __init__(self, rows):
        self.columns = [Column(name, name, [row[name] for row in rows]) for name in rows[0]]
        self.texts = [row["text"] for row in rows]  # of the rows that are left, whatever a partial sort did

    def keep_rows(self, order):
        for column in self.columns:
            column.cells = [column.cells[row] for row in order]
        self.texts = [self.texts[row] for row in order]

    def sort(self, chance):
        keys = chance.choice(self.columns).cells
        self.keep_rows(sorted(range(len(keys)), key=lambda row: str(keys[row])))

    def part_sort(self, chance):
        """Moving people's columns alone equals typing other labels, so the text must leave its stamp."""
        start, end = sorted(chance.sample(range(len(self.columns) + 1), 2))
        part, order = self.columns[start:end], chance.sample(range(len(self.texts)), len(self.texts))
        stamps = [column for column in self.columns if str(column.cells[0]).startswith("r000")]
        has_text = any(column.role == "text" for column in part)
        if all(any(column is stamp for column in part) != has_text for stamp in stamps):
            for column in part:
                column.cells = [column.cells[row] for row in order]

    def filter(self, chance):
        self.keep_rows([row for row in range(len(self.texts)) if chance.random() < 0.85])

    def paste_twice(self, chance):
        self.keep_rows([*range(len(self.texts)), *range(chance.randrange(len(self.texts)))])

    def rename(self, chance):
        chance.choice(self.columns).name = chance.choice(
            ["mine", "Label", "mood", "mood_label", "pets_label"]
        )

    def change_case(self, chance):
        column = chance.choice(self.columns)
        column.name = f"{column.name.upper()} "

    def move(self, chance):
        column = self.columns.pop(chance.randrange(len(self.columns)))
        self.columns.insert(chance.randrange(len(self.columns) + 1), column)

    def copy(self, chance):
        column = chance.choice(self.columns)
        name = chance.choice([column.name, f"{column.name} (2)", "copy"])
        self.columns.insert(chance.randrange(len(self.columns) + 1), Column(name, "", list(column.cells)))

    def delete(self, chance):
        self.columns.pop(chance.randrange(len(self.columns)))

    def save(self, path):
        names, rows = [c.name for c in self.columns], list(zip(*(c.cells for c in self.columns), strict=True))
        with write_table(path, names) as write:
            write(rows)
        return path


EDITS = ["sort", "part_sort", "filter", "paste_twice", "rename", "change_case", "move", "copy", "delete"]


def label_some(rows, layout, chance):
    """Gives what the person meant, by text."""
    task, meant = "mood" if layout == "one" else "pets", {}
    for row in rows:
        how, has_label = chance.choice(["accept", "type", "both", "none"]), int(row["id"][1:]) < 10
        if how == "accept" and not has_label:
            row[f"{task}_ok"], guess = chance.choice(["x", "X", 1]), row[f"{task}_prediction"]
            meant[row["text"]] = guess if layout == "one" else set(guess.split("; ")) - {"(none)"}
        elif layout == "one":
            row["mood_label"] = meant[row["text"]] = chance.choice([m for m in MOODS if m != row["mood"]])
            row["mood_ok"] = "x" * (how == "both")
        else:
            had = " ".join(
                str(row[name] and (name if layout == "ticks" else row[name])) for name in FIELDS[layout]
            )
            pets = [] if how == "none" else [pet for pet in PETS if pet not in had][:2]
            cells = [pet in pets or None for pet in PETS] if layout == "ticks" else [*pets, None, None, None]
            row |= dict(zip(FIELDS[layout], cells, strict=False))
            row["pets_none"], row["pets_ok"], meant[row["text"]] = (
                "x" * (not pets),
                "x" * (how == "both"),
                set(pets),
            )
    return meant


@pytest.mark.parametrize("layout", FIELDS)
def test_every_label_is_learned_or_the_sheet_is_refused(layout, models, tmp_path, monkeypatch):
    monkeypatch.setenv("MINBERT_CACHE", str(tmp_path / "cache"))
    model, table = models[layout]
    written, outcomes = worksheet(model, table, tmp_path / "sent.xlsx"), Counter()

    @settings(
        derandomize=True,
        database=None,
        deadline=None,
        max_examples=50,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(
        st.lists(st.lists(st.sampled_from(EDITS), max_size=4), min_size=1, max_size=2), st.integers(0, 2**32)
    )
    def check(copies, seed):
        chance, meant, files = random.Random(seed), {}, []
        for number, edits in enumerate(copies):
            rows = [dict(row) for row in written]
            labels = label_some(chance.sample(rows[number::2], 8), layout, chance)
            sheet = Sheet(rows)
            for edit in edits:
                getattr(sheet, edit)(chance)
            meant |= {text: label for text, label in labels.items() if text in sheet.texts}
            files.append(sheet.save(tmp_path / f"{number}{chance.choice(['.csv', '.csv', '.xlsx'])}"))
        try:
            found = learned(model, *files)
        except MinbertError:
            assert {edit for edits in copies for edit in edits} - {
                "sort",
                "filter",
                "paste_twice",
                "change_case",
            }
            outcomes["refused"] += 1
        else:
            assert found == meant
            outcomes["learned"] += 1

    check()
    assert min(outcomes["learned"], outcomes["refused"]) >= 5
