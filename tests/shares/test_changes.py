import numpy as np
import pytest
from simulated import USUAL


def months(model, factors_by_month, rows=500):
    """A table, and each row's true classes."""
    drawn = [
        model.draw(rows, USUAL * factors, date=f"2024-{month:02}-15")
        for month, factors in enumerate(factors_by_month, 1)
    ]
    return [row for rows, _ in drawn for row in rows], np.concatenate([truth for _, truth in drawn])


def test_a_doubled_share_is_found_at_its_full_size(simulate):
    sizes = []
    for model in map(simulate, range(10)):
        rows, _ = months(model, [1, 1, [1, 2, 1], 1, 1, 1])
        changes = model.shares(rows, date="date").changes
        sizes += [
            c["difference"]
            for c in changes
            if (c["class"], c["side"]["levels"]) == (model.names[1], ["2024-03"])
        ]
    assert len(sizes) >= 7 and np.mean(sizes) == pytest.approx(0.08, rel=0.25)


def test_chance_alone_seldom_gives_a_finding(simulated):
    tables = (months(simulated, [1] * 12, rows=60)[0] for _ in range(50))
    assert sum(bool(simulated.shares(rows, date="date").changes) for rows in tables) <= 5


def test_a_lasting_change_is_one_sentence_with_typical_rows(simulate):
    simulated = simulate(1)
    rows, truth = months(simulated, [1, 1, 1, *[[1, 4, 1]] * 3])
    (change,) = simulated.shares(rows, date="date").changes
    assert "in the 3 months from April 2024 to June 2024, up from" in change["sentence"]
    assert change["low"] < 0.24 < change["high"] and not change["quotes"]
    assert len(change["lines"]) == 3 and all(line > 1500 and truth[line - 1, 1] for line in change["lines"])
    (quoted,) = simulated.shares(rows, date="date", quote=True).changes
    assert quoted["quotes"] == [rows[line - 1]["text"] for line in change["lines"]]


def test_a_change_that_comes_from_the_mix_of_groups_says_so(simulated):
    rows = []
    for date, north, south in (("2024-01-15", 900, 100), ("2024-02-15", 100, 900)):
        rows += simulated.draw(north, date=date, site="North")[0]
        rows += simulated.draw(south, USUAL * [2, 1, 1], date=date, site="South")[0]
    changes = simulated.shares(rows, by=["site"], date="date").changes
    assert [(change["column"], change["mix"]) for change in changes] == [("period", "site"), ("site", None)]
    assert 'where site is "South", against' in changes[1]["sentence"]


def test_a_fully_labelled_table_is_exact_but_its_changes_allow_for_sampling(simulated):
    rows, truth = months(simulated, [1, [2, 1, 1]])
    shares = simulated.shares(simulated.labelled(rows, truth), date="date")
    assert all(row["low"] == row["share"] == row["high"] for row in shares.figures)
    (change,) = shares.changes
    assert change["difference"] == pytest.approx(truth[500:, 0].mean() - truth[:500, 0].mean())
    assert change["high"] - change["low"] == pytest.approx(2 * 1.96 * np.sqrt(0.25 * 2 / 500), rel=0.1)
