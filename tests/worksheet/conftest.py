import pytest
from sheets import CODES, with_codes, with_ticks
from toy import PETS, heads_model, toy_rows, write_csv

LAYOUTS = {
    "one": ("mood", lambda row: {"text": row["text"], "mood": row["mood"]}, "mood"),
    "joined": ("pets", lambda row: {"text": row["text"], "pets": row["pets"]}, "pets"),
    "codes": ("pets", with_codes, CODES),
    "ticks": ("pets", with_ticks, PETS),
}


@pytest.fixture(scope="session")
def models(tmp_path_factory, tiny_encoder):
    """By layout, each with a table of 10 of its training rows and 30 unlabelled ones."""
    found = {}
    for name, (task, laid_out, label) in LAYOUTS.items():
        folder, rows = tmp_path_factory.mktemp(name), list(map(laid_out, toy_rows(60)))
        train = str(write_csv(folder / "train.csv", rows))
        heads_model(tiny_encoder, train, folder / "model", [task], {"label": label})
        new = [dict.fromkeys(rows[0], "") | {"text": row["text"]} for row in toy_rows(30, 5)]
        found[name] = folder / "model", [{"id": f"T{i}"} | row for i, row in enumerate([*rows[:10], *new])]
    return found
