"""The codebook, the rows and the page, and the commands that take them further."""

import pandas
import pytest
from printing import is_cut_off, printed_text
from toy import write_csv

import minbert
from minbert import MinbertError
from minbert.data.codebook import read_codebook
from minbert.store.stored import read_spec
from minbert.tables import open_table, write_table


def records(path):
    table = open_table(path)
    return [dict(zip(table.columns, row.cells, strict=True)) for row in table.rows()]


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_an_edited_workbook_becomes_a_model_with_no_score(here, cli, by_words, comments, tiny_encoder):
    write_csv("comments.csv", [{"id": i, "comment": row["comment"]} for i, row in enumerate(comments())])
    done = cli("discover", "comments.csv", "--encoder", tiny_encoder, "--out", "themes.xlsx")
    assert "Found 6 themes in 180 rows" in done.out
    assert "Next: minbert init themes.xlsx" in done.err

    first, second, _, *others = records("themes.xlsx")
    added = dict.fromkeys(first) | {"class": "Wifi", "description": "no signal on the ward"}
    edited = [added, first | {"class": "Both"}, second | {"class": "both"}, *others]
    with write_table(here / "edited.xlsx", list(first)) as write:
        write([list(row.values()) for row in edited])
    assert {first["example 1"], second["example 5"]} <= set(read_codebook("edited.xlsx").descriptions["Both"])

    config = minbert.init("edited.xlsx").config
    model = minbert.train(config, "model", set={"encoder": str(tiny_encoder), "train.report": False})
    classes = set(read_spec(here / "model").kinds["themes"].classes)
    assert classes - {row["parent"] for row in edited} == {"Wifi", "Both", *(row["class"] for row in others)}
    assert not model.summary["dev"]["tasks"]
    assert "themes_prediction" in cli("predict", "model", "comments.csv").out


def test_the_rows_come_back_in_order_and_their_themes_are_nobodys_labels(here, discover, comments):
    rows = [*comments(), {"comment": "", "truth": "none"}]
    found = discover(pandas.DataFrame(rows), out="rows.csv")
    written = records("rows.csv")
    assert [{key: row[key] for key in rows[0]} for row in written] == rows
    assert [row["theme"] for row in written] == [*(names[0] for names in found.labels[:-1]), ""]
    assert [task["label"] for task in minbert.init("rows.csv").config["tasks"].values()] == ["truth"]
    with pytest.raises(MinbertError, match='already has a column "theme"'):
        discover("rows.csv", out="again.csv")


def test_an_edited_workbook_is_not_replaced(here, discover, comments):
    found = discover(comments(), out="themes.xlsx")
    with (here / "themes.xlsx").open("ab") as file:
        file.write(b"edited")
    assert found.save("themes.xlsx").name == "themes.new.xlsx"


def test_the_page(here, discover, comments, page):
    markup = "</title><img src=x onerror='window.attacked = true'> &lt;script&gt;"
    rows = [row | {"comment": row["comment"] + markup * (i < 30)} for i, row in enumerate(comments())]
    found = discover(rows, themes=6, out="themes.html")
    page.goto((here / "themes.html").as_uri())
    assert len(page.asked) == 1
    assert page.locator("img, script").count() == 0
    assert page.locator("circle").count() == len({row["comment"] for row in rows})

    page.select_option("select", found.themes[0].name)
    opacities = page.eval_on_selector_all("svg > a", "dots => dots.map(dot => getComputedStyle(dot).opacity)")
    assert 0 < opacities.count("1") <= found.themes[0].rows
    printed = " ".join(printed_text(page).split())
    assert all(theme.name in printed and theme.examples[0][:30] in printed for theme in found.themes)
    page.set_viewport_size({"width": 360, "height": 700})
    assert not is_cut_off(page)


def test_what_a_model_lacks_is_found_and_update_takes_it_in(here, cli, by_words, comments, tiny_encoder):
    old = ["parking", "food", "waiting", "nurses", "cleaning"]
    write_csv("old.csv", comments(60, old, seed=1))
    codebook = [{"class": name, "description": f"about {name}"} for name in [*old, "noise"]]
    task = {"kind": "classification", "train": "old.csv", "text": "comment", "label": "truth"}
    config = {"tasks": {"topic": task | {"codebook": codebook}}, "train": {"tune": "heads", "report": False}}
    minbert.train(config | {"encoder": str(tiny_encoder)}, "model")

    assert "Found nothing new" in cli("discover", "old.csv", "--model", "model").out
    rows = comments()
    write_csv("new.csv", rows)
    done = cli("discover", "new.csv", "--model", "model", "--out", "new.xlsx", "--out", "rows.csv")
    assert "Next: minbert update model new.xlsx" in done.err
    new, *others = records("new.xlsx")
    assert "billing" in new["class"].lower()
    assert {row["class"]: row["description"] for row in others} == {
        name: f"about {name}" for name in [*old, "noise"]
    }
    assert {row["truth"] for row in records("rows.csv") if row["theme"]} == {"billing"}

    minbert.update("model", "new.xlsx", "updated")
    classes = read_spec(here / "updated").kinds["topic"].classes
    assert set(classes) == {*old, "noise", new["class"]}


def test_a_model_needs_one_task_with_classes(toy, comments):
    trained = minbert.train(toy(rows=40), set={"train.tune": "heads"})
    with pytest.raises(MinbertError, match="Choose one with --task"):
        minbert.discover(comments(), model=trained)
    with pytest.raises(MinbertError, match="needs a task that gives classes to single texts"):
        minbert.discover(comments(), model=trained, task="price")
