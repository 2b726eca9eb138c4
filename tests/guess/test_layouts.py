"""However a coded table is laid out, the config that `init` writes must read the same labels from it."""

import json
import random

import pytest
import xlsxwriter
from coded import SEVERAL, SINGLE, THEMES, answers, codes, guessed, learned, ticks, truth, write

from minbert.data.codebook import read_codebook
from minbert.errors import MinbertError
from minbert.guess import init
from minbert.guess.discover import Location
from minbert.guess.sample import read_sample
from minbert.tables import excerpts


def only(files, **hints):
    _, ((task, rows),) = guessed(files, **hints)
    return task, rows


def workbook(path, **sheets):
    with xlsxwriter.Workbook(path) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for line, row in enumerate(rows):
                sheet.write_row(line, 0, row)
    return path


SEVERAL_A_ROW = {
    "code columns": (["Theme A", "Theme B", "Theme C"], codes),
    "padded with NA": (["k1", "k2", "k3"], lambda said: codes(said, "NA")),
    "padded with dashes": (["Main topic", "Second topic", "Third topic"], lambda said: codes(said, "-")),
    "an unused last column": (["c1", "c2", "c3", "c4"], lambda said: codes(said, width=4)),
    "unrelated names": (["Grund", "Ausserdem", "Noch etwas"], codes),
    "one name": (["Components"] * 3, codes),
    "options repeated": (
        ["Q7_1", "Q7_2", "Q7_3", "Q7_4"],
        lambda said: [theme if theme in said else "" for theme in THEMES],
    ),
    "x": (THEMES, ticks),
    "emoji": (THEMES, lambda said: ticks(said, "\u2705")),
    "tick and cross": (THEMES, lambda said: ticks(said, "\u2714\ufe0f", "\u274c")),
    "boxes": (THEMES, lambda said: ticks(said, "☑", "☐")),
    "German": (THEMES, lambda said: ticks(said, "Ja", "Nein")),
    "floats": (THEMES, lambda said: ticks(said, "1.0", "NaN")),
    "counts": (THEMES, lambda said: ticks(said, 1 + (len(said) == 3) + (said.keys() == {"Cost"}), 0)),
    "counts or blank": (THEMES, lambda said: ticks(said, 1 + (len(said) == 3))),
    "excerpts": (THEMES, lambda said: [f'"{said[t]}"' if t in said else "" for t in THEMES]),
    "hashes": (["codes"], lambda said: ["#".join(said)]),
    "slashes": (["Thema"], lambda said: [" / ".join(said)]),
    "any other mark": (["classes"], lambda said: ["::".join(said)]),
    "SharePoint": (["Tags"], lambda said: [";#".join(said)]),
    "a tuple": (["label"], lambda said: [str(tuple(said))]),
    "a set": (["label"], lambda said: [str(set(said))]),
    "NumPy's strings": (["label"], lambda said: ["[" + ", ".join(f"np.str_({t!r})" for t in said) + "]"]),
    "a heading over several columns": (["Codes", "", ""], codes),
    "dots and rings": (THEMES, lambda said: ticks(said, "●", "○")),
    "rings and crosses": (THEMES, lambda said: ticks(said, "○", "×")),
    "Wingdings": (THEMES, lambda said: ticks(said, "ü")),
    "SPSS": (THEMES, lambda said: ticks(said, "Mentioned", "Not mentioned")),
    "counts as floats": (THEMES, lambda said: ticks(said, float(len(said)), 0.0)),
    "excerpts or a dash": (THEMES, lambda said: [said.get(theme, "-") for theme in THEMES]),
    "ticks and their number": ([*THEMES, "Number of codes"], lambda said: [*ticks(said), len(said)]),
    "lines": (["tags"], lambda said: ["\n".join(said)]),
}


@pytest.mark.parametrize("layout", SEVERAL_A_ROW)
def test_several_themes_a_row(tmp_path, layout):
    header, cells = SEVERAL_A_ROW[layout]
    rows = [
        [i, ["North", "South"][i % 2], text, *cells(said)] for i, (text, said) in enumerate(SEVERAL.items())
    ]
    title = [["Visitors, spring"], []]
    path = write(
        tmp_path / "a.csv", None, [*title, ["No", "Faculty", "Remarks", *header], *rows], delimiter=";"
    )
    task, rows = only(path)
    assert (task.kind, learned(rows)) == ("multilabel", truth(SEVERAL))
    assert learned(only(path, label=task.label)[1]) == truth(SEVERAL)


@pytest.mark.parametrize("padding", ["", 0, 99])
def test_codes_may_be_numbers(tmp_path, padding):
    rows = [[text, *codes([THEMES.index(t) + 1 for t in said], padding)] for text, said in SEVERAL.items()]
    _, found = only(write(tmp_path / "a.csv", ["Answer", "Code 1", "Code 2", "Code 3"], rows))
    assert [{THEMES[int(code) - 1] for code in label} for label in found.labels] == list(
        map(set, SEVERAL.values())
    )


@pytest.mark.parametrize(
    ("form", "between", "bits"),
    [
        ("[{}]", " ", (" True", "False")),
        ("array([{}])", ", ", "10"),
        ("[{}]", ", ", ("np.True_", "np.False_")),
    ],
)
def test_a_printed_array_gives_positions(tmp_path, form, between, bits):
    rows = [[text, form.format(between.join(ticks(said, *bits)))] for text, said in SEVERAL.items()]
    _, found = only(write(tmp_path / "a.csv", ["text", "y"], rows))
    assert [{THEMES[int(code)] for code in label} for label in found.labels] == list(
        map(set, SEVERAL.values())
    )


def test_a_theme_with_no_tick_is_a_class_and_its_neighbours_are_not(tmp_path):
    header = [
        "Comment",
        "Mood",
        "Identifiable?",
        "Lifts",
        *THEMES[:2],
        "Date",
        *THEMES[2:],
        "Language",
        "Notes",
    ]
    rows = [
        [text, i % 5 + 1, "", "", *ticks(said, 1)[:2], "", *ticks(said, 1)[2:], "", ""]
        for i, (text, said) in enumerate(SEVERAL.items())
    ]
    _, found = only(write(tmp_path / "a.csv", header, rows))
    assert found.declared_classes == header[3:-1]


def test_levels_are_a_task_each(tmp_path):
    rows = [[text, "Room" if "Noise" in said else "Service", *said] for text, said in SINGLE.items()]
    _, tasks = guessed(write(tmp_path / "a.csv", ["text", "Category 1", "Category 2"], rows))
    assert [(task.kind, task.label) for task, _ in tasks] == [
        ("classification", [name]) for name in ("Category 1", "Category 2")
    ]


def test_ratings_of_several_things_are_a_task_each(tmp_path):
    generator, moods = random.Random(0), ["negative", "neutral", "positive"]
    rows = [[text, moods[i % 3], generator.choice([*moods, moods[i % 3]])] for i, text in enumerate(SINGLE)]
    _, tasks = guessed(write(tmp_path / "a.csv", ["text", "staff", "building"], rows))
    assert [(task.label, task.order) for task, _ in tasks] == [(["staff"], moods), (["building"], moods)]


@pytest.mark.parametrize("order", [list, lambda rows: sorted(rows, key=lambda row: row[1])])
def test_a_row_for_each_label(tmp_path, order):
    rows = [
        [f"talk {i // 20}", theme, text] for i, (text, said) in enumerate(SEVERAL.items()) for theme in said
    ]
    task, found = only(write(tmp_path / "a.csv", ["Transcript", "Code", "Segment"], order(rows)))
    assert (task.layout, learned(found)) == (["row_per_label"], truth(SEVERAL))


def test_a_text_may_stand_only_beside_its_first_label(tmp_path):
    rows = [["" if i else text, theme] for text, said in SEVERAL.items() for i, theme in enumerate(said)]
    assert learned(only(write(tmp_path / "a.csv", ["text", "label"], rows))[1]) == truth(SEVERAL)


def test_a_few_conflicts_stay_conflicts_and_both_readings_come_first(tmp_path):
    rows = [[text, *said] for text, said in SINGLE.items()]
    rows += [[text, THEMES[THEMES.index(theme) - 1]] for text, theme in rows[:4]]
    proposal, ((task, found),) = guessed(write(tmp_path / "a.csv", ["text", "topic"], rows))
    assert (task.kind, len(found)) == ("classification", 64)
    first = str(proposal).split("\n\n")[0]
    assert "taken as conflicts" in first and 'layout = "row_per_label"' in first


def second_opinion(row, theme):
    return THEMES[THEMES.index(theme) - 1] if row % 10 == 0 else theme


@pytest.mark.parametrize("names", [["Rater 1", "Rater 2"], ["Mira", "Jon"]])
def test_a_column_for_each_coder(tmp_path, names):
    rows = [
        [text, theme if i < 50 else "", second_opinion(i + (i == 50), theme) if i >= 20 else ""]
        for i, (text, (theme,)) in enumerate(SINGLE.items())
    ]
    task, found = only(write(tmp_path / "a.csv", ["text", *names], rows))
    assert (task.kind, learned(found), len(found.files[0].votes)) == ("classification", truth(SINGLE), 30)


def test_coders_may_share_the_rows_out(tmp_path):
    rows = [[text, *[theme, ""][:: 1 if i < 30 else -1]] for i, (text, (theme,)) in enumerate(SINGLE.items())]
    assert learned(only(write(tmp_path / "a.csv", ["text", "MK", "JL"], rows))[1]) == truth(SINGLE)


def test_what_coders_settled_on_wins_and_is_no_vote(tmp_path):
    rows = [
        [text, second_opinion(i, theme), theme, "" if i % 10 else theme]
        for i, (text, (theme,)) in enumerate(SINGLE.items())
    ]
    _, found = only(write(tmp_path / "a.csv", ["text", "Coder 1", "Coder 2", "Final code"], rows))
    assert learned(found) == truth(SINGLE)
    assert {vote.coder for votes in found.files[0].votes.values() for vote in votes} == {"Coder 1", "Coder 2"}


@pytest.mark.parametrize(
    ("names", "cells"),
    [
        ([f"{theme} (rater {{}})" for theme in THEMES], ticks),
        ([f"Coder {{}} code {i}" for i in "123"], codes),
    ],
)
def test_several_columns_for_each_coder(tmp_path, names, cells):
    rows = [[text, *cells(said), *cells(list(said)[:2])] for text, said in SEVERAL.items()]
    header = ["text", *(name.format(coder) for coder in "AB" for name in names)]
    _, found = only(write(tmp_path / "a.csv", header, rows))
    differences = [votes for votes in found.files[0].votes.values() if votes[0].label != votes[1].label]
    assert (learned(found), len(differences)) == (truth(SEVERAL), 12)


def test_a_row_for_each_coder(tmp_path):
    rows = [
        [text, coder, second_opinion(i, theme) if coder == "a" else theme]
        for coder in "abc"
        for i, (text, (theme,)) in enumerate(SINGLE.items())
    ]
    task, found = only(write(tmp_path / "a.csv", ["text", "annotator_id", "label"], rows))
    assert (task.kind, task.coder, learned(found)) == ("classification", "annotator_id", truth(SINGLE))


@pytest.mark.parametrize("extra", [{}, {"id": 1, "Comments": []}])
def test_a_file_for_each_coder_with_empty_lists_for_the_others_rows(tmp_path, extra):
    for number, name in enumerate(["mira", "jon"]):
        rows = [
            {"text": text, "label": list(said) if i % 2 == number else []} | extra
            for i, (text, said) in enumerate(SINGLE.items())
        ]
        (tmp_path / f"{name}.jsonl").write_text("\n".join(map(json.dumps, rows)))
    task, found = only(tmp_path)
    assert (task.kind, learned(found)) == ("classification", truth(SINGLE))
    assert not any(file.unlabelled_lines for file in found.files)


def test_a_sheet_of_ticks_for_each_coder(tmp_path):
    def sheet(reached):
        rows = [
            [text, *ticks(said if i in reached else ())] for i, (text, said) in enumerate(SEVERAL.items())
        ]
        return [["Comment", *THEMES], *rows]

    task, found = only(workbook(tmp_path / "a.xlsx", Mira=sheet(range(40)), Jon=sheet(range(25, 60))))
    assert (task.layout, learned(found)) == (["ticks", "file_per_coder"], truth(SEVERAL))


def test_a_sheet_for_each_participant_though_each_has_few_classes(tmp_path):
    rows = sorted(([text, *said] for text, said in SINGLE.items()), key=lambda row: row[1])
    sheets = {f"P{i + 1}": [["Extract", "Theme"], *rows[10 * i : 10 * i + 10]] for i in range(6)}
    sheets["P2"] = [["", *reversed(row)] for row in sheets["P2"]]
    assert learned(only(workbook(tmp_path / "a.xlsx", **sheets))[1]) == truth(SINGLE)


BY_THEME = {theme: [text for text, said in SINGLE.items() if theme in said] for theme in THEMES}


def test_a_column_for_each_class(tmp_path):
    rows = [[texts[i] if i < len(texts) else "" for texts in BY_THEME.values()] for i in range(60)]
    assert learned(only(write(tmp_path / "a.csv", THEMES, rows))[1]) == truth(SINGLE)


@pytest.mark.parametrize("header", [[], [["Quote"]], [["Quote", "id"]]])
def test_a_workbook_or_sheet_for_each_class(tmp_path, header):
    tables = {
        theme: header + [[text, i][: len(header and header[0]) or 1] for i, text in enumerate(texts)]
        for theme, texts in BY_THEME.items()
    }
    (tmp_path / "classes").mkdir()
    for theme, rows in tables.items():
        workbook(tmp_path / "classes" / f"{theme}.xlsx", Sheet1=rows)
    for source in (tmp_path / "classes", workbook(tmp_path / "a.xlsx", **tables)):
        assert learned(only(source)[1]) == truth(SINGLE)


@pytest.mark.parametrize(
    "above",
    [
        [["Codes", "1 = Cost", "2 = Noise", "3 = Time"], ["", "", "", "first pass"]],
        [["Visitors", "Spring", "coded by MK", "v2"], [f"{i} = {theme}" for i, theme in enumerate(THEMES)]],
        [["Key", *(f"{i} = {theme}" for i, theme in enumerate(THEMES))]],
        [["Code", "Meaning"], *([i, theme] for i, theme in enumerate(THEMES)), []],
    ],
)
@pytest.mark.parametrize("width", [2, 4])
def test_a_legend_above_the_header(tmp_path, above, width):
    rows = [[i, "web", text, *said][-width:] for i, (text, said) in enumerate(SINGLE.items())]
    header = ["ref", "via", "Feedback", "Topic"][-width:]
    assert learned(only(workbook(tmp_path / "a.xlsx", Sheet1=[*above, header, *rows]))[1]) == truth(SINGLE)


@pytest.mark.parametrize(
    "question", ["Why?", "Please tell us why you gave that score.", "Ihre Meinung dazu:"]
)
def test_a_question_as_the_header(tmp_path, question):
    rows = [[text, *said] for text, said in SINGLE.items()]
    assert learned(only(write(tmp_path / "a.csv", [question, "Kat"], rows))[1]) == truth(SINGLE)


def test_files_of_a_class_each_may_have_columns_that_are_no_labels(tmp_path):
    for theme, texts in BY_THEME.items():
        rows = [[i, text, 2020 + i % 2] for i, text in enumerate(texts)]
        write(tmp_path / f"{theme}.csv", ["No", "Comment", "Year"], rows)
    assert learned(only(tmp_path)[1]) == truth(SINGLE)


def test_a_bots_replies_are_neither_text_nor_label(tmp_path):
    rows = [[text, f"We are sorry to hear of your trouble with {t}.", t] for text, (t,) in SINGLE.items()]
    task, _ = only(write(tmp_path / "a.csv", ["question", "answer", "intent"], rows))
    assert (task.text, task.label) == (["question"], ["intent"])


@pytest.mark.parametrize("numbers", [[1, 2, 3, 4], [101, 102, 205, 999]])
def test_numbers_as_the_header(tmp_path, numbers):
    rows = [[text, *ticks(said, 1, 0)] for text, said in SEVERAL.items()]
    rows.append(["Total", *(sum(theme in said for said in SEVERAL.values()) for theme in THEMES)])
    task, found = only(write(tmp_path / "a.csv", ["What should we change?", *numbers], rows))
    assert (task.label, len(found)) == (list(map(str, numbers)), 60)


def test_nested_keys_can_be_guessed_and_named(tmp_path):
    rows = [
        {"input": {"body": text}, "gold": {"topic": theme}, "model": {"prediction": THEMES[i % 4]}}
        for i, (text, (theme,)) in enumerate(SINGLE.items())
    ]
    (tmp_path / "a.json").write_text(json.dumps(rows))
    for hints in ({}, {"text": "input.body", "label": "gold.topic"}):
        assert learned(only(tmp_path / "a.json", **hints)[1]) == truth(SINGLE)


@pytest.mark.parametrize(
    "responses",
    [
        lambda theme: {"area": [{"value": "Cost", "status": "discarded"}, {"value": theme}]},
        lambda theme: [{"status": "submitted", "values": {"area": {"value": theme}}}],
    ],
)
def test_argillas_responses_count_and_its_suggestions_do_not(tmp_path, responses):
    rows = [
        {
            "fields": {"review": text},
            "suggestions": {"label": {"value": THEMES[i % 4], "score": None}},
            "responses": responses(theme),
            "metadata": {"branch": "ab"[i % 2]},
        }
        for i, (text, (theme,)) in enumerate(SINGLE.items())
    ]
    (tmp_path / "a.json").write_text(json.dumps(rows))
    assert learned(only(tmp_path / "a.json")[1]) == truth(SINGLE)


def test_rasas_examples_lose_their_entity_marks(tmp_path):
    lines = ["nlu:", "- lookup: rooms", "  examples: |", "    - attic"]
    for theme, texts in BY_THEME.items():
        marked = (text.replace("old branch", '[old branch]{"entity": "site"}') for text in texts)
        lines += [f"- intent: {theme}", "  examples: |", *(f"    - {text}" for text in marked)]
    (tmp_path / "nlu.yml").write_text("\n".join(lines))
    _, found = only(tmp_path)
    assert (learned(found), found.place(0)) == (truth(SINGLE), "nlu.yml, line 7")


def test_texts_and_labels_in_two_files_are_refused(tmp_path):
    write(tmp_path / "inputs.csv", ["text"], [[text] for text in SEVERAL])
    write(tmp_path / "targets.csv", THEMES, [ticks(said, 1, 0) for said in SEVERAL.values()])
    with pytest.raises(MinbertError, match="must be in one table"):
        init(tmp_path)


def test_lists_of_texts_and_of_labels_are_not_two_classes(tmp_path):
    (tmp_path / "texts.txt").write_text("\n".join(SINGLE))
    (tmp_path / "labels.txt").write_text("\n".join(theme for (theme,) in SINGLE.values()))
    with pytest.raises(MinbertError, match="must be in one table"):
        init(tmp_path)


def test_where_a_row_came_from_is_offered_and_not_predicted(tmp_path):
    def origin(i):
        return f"R{i // 2}", 45000 + i, ["Leeds", "York"][i // 30], ["Why?", "What else?"][i % 2]

    grades = ["Agree", "Disagree", "Strongly agree"]
    rows = [
        [*origin(i), text, theme, grades[i % 3], f"Thank you for telling us about {theme}."]
        for i, (text, (theme,)) in enumerate(SINGLE.items())
    ]
    header = ["Respondent", "Visit date", "Bibliothek", "Question", "Answer", "Topic", "Rating", "Bot says"]
    proposal, tasks = guessed(write(tmp_path / "a.csv", header, rows))
    assert [(task.label, task.order) for task, _ in tasks] == [
        (["Topic"], []),
        (["Rating"], ["disagree", "agree", "strongly agree"]),
    ]
    task = tasks[0][0]
    assert (task.text, task.extra_columns) == (["Answer"], ["Question"])
    assert (task.group, task.date) == ("Respondent", "Visit date")
    assert any('could also read "Bibliothek"' in choice for choice in proposal.choices)


@pytest.mark.parametrize(
    "ours",
    [
        ["topic_prediction", "topic_top1", "topic_confidence"],
        ["topic_prediction"],
        ["theme", "theme_parent", "theme_similarity"],
    ],
)
def test_minberts_own_answers_are_never_labels(tmp_path, ours):
    rows = [[text, *[theme, theme, 0.9][: len(ours)]] for text, (theme,) in SINGLE.items()]
    path = write(tmp_path / "a.csv", ["text", *ours], rows)
    for hints in ({}, {"label": ours[0]}):
        with pytest.raises(MinbertError, match="minbert wrote it"):
            init(path, **hints)
    path = write(tmp_path / "b.csv", ["text", *ours, "topic_true"], [[*row, row[1]] for row in rows])
    assert only(path)[0].label == ["topic_true"]


def test_a_codebook_makes_a_task_alone_or_describes_a_coded_table(tmp_path):
    rows = [[theme, f"About {theme}", "", "Remarks"] for theme in THEMES]
    book = workbook(tmp_path / "book.xlsx", Themes=[["class", "description", "parent", "text column"], *rows])
    assert init(book).config["tasks"] == {
        "themes": {"kind": "multilabel", "codebook": book.as_posix(), "text": "Remarks"}
    }
    coded = write(tmp_path / "a.csv", ["text", *THEMES], [[t, *ticks(said)] for t, said in SEVERAL.items()])
    assert only([book, coded])[0].codebook == str(book)


def test_a_list_of_themes_is_a_codebook(tmp_path):
    path = write(tmp_path / "a.csv", ["Theme"], [[theme] for theme in THEMES])
    assert init(path, text="Remarks").config["tasks"]["themes"]["codebook"] == path.as_posix()


def test_a_codebook_may_be_a_sheet_of_the_coded_workbook(tmp_path):
    rows = [
        ["Quote", "Code 1", "Code 2", "Code 3"],
        *([text, *codes(said)] for text, said in SEVERAL.items()),
    ]
    book = [["Code", "Definition"], *([theme, f"About {theme}"] for theme in [*THEMES, "Lifts"])]
    task, found = only(workbook(tmp_path / "a.xlsx", Data=rows, Empty=[], Key=book))
    assert (learned(found), read_codebook(task.codebook).classes) == (truth(SEVERAL), [*THEMES, "Lifts"])


@pytest.mark.parametrize("name", ["class", "category"])
def test_products_with_a_description_and_a_class_are_no_codebook(tmp_path, name):
    path = write(tmp_path / "a.csv", ["description", name], [[t, *said] for t, said in SINGLE.items()])
    assert learned(only(path)[1]) == truth(SINGLE)


def test_descriptions_with_a_score_each_are_no_codebook(tmp_path):
    path = write(
        tmp_path / "a.csv", ["description", "label"], [[t, i * 7 % 60 / 9] for i, t in enumerate(SINGLE)]
    )
    assert only(path)[0].kind == "regression"


def test_blank_rows_are_explained_or_asked_about(tmp_path):
    def said(sizes):
        rows = [[text, *ticks(themes)] for text, themes in answers(100, sizes).items()]
        return init(write(tmp_path / "a.csv", ["text", *THEMES], rows))

    assert any("25 blank rows count as coded" in choice for choice in said([1, 0, 2, 1]).choices)
    (doubt,) = said([1, 0, 0, 2, 2, 0, 0]).doubts
    assert 'coded = "all"' in doubt and 'coded = "labelled"' in doubt


def test_a_large_file_is_sampled_by_stretches_that_know_their_lines(tmp_path, monkeypatch):
    for name, value in {
        "LARGE_BYTES": 1,
        "_START_BYTES": 4000,
        "_STRETCH_BYTES": 300,
        "_STRETCHES": 40,
    }.items():
        monkeypatch.setattr(excerpts, name, value)
    texts = list(SINGLE) * 50
    rows = [[f'"{text}"\nnumber {i}', i / 7 if i > 2000 else 0, i] for i, text in enumerate(texts)]
    path = write(tmp_path / "a.csv", ["text", "value", "row"], rows)
    found = read_sample(Location(path))
    assert 100 < len(found.lines) < 500
    assert found.lines == [2 + 2 * int(row) for row in found.columns[2].cells]
    assert only(path)[0].kind == "regression"


def test_the_patient_comments_need_no_option(real_data):
    sentiment, themes = init(real_data / "patient-comments/comments.csv").config["tasks"].values()
    assert (themes["kind"], len(themes["label"]), sentiment["order"]) == ("multilabel", 50, [1, 2, 3, 4, 5])
    for task in (sentiment, themes):
        columns = [task[key] for key in ("text", "extra_columns", "group", "date")]
        assert columns == ["FFT answer", ["FFT question"], "Respondent ID", "Date"]
