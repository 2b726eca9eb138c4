"""Spans from files as people and their tools write them."""

import json

import pytest
import tomli_w
from toy import write_csv

import minbert
from minbert.config import TaskConfig
from minbert.corpus.corpus import read_split

TEXT = "Ann Lee met Bo in Rome"
SPANS = [("Ann Lee", "person"), ("Bo", "person"), ("Rome", "place")]
OFFSETS = [[0, 7, "person"], [12, 14, "person"], [18, 22, "place"]]


def read(path, label="spans", kind="spans"):
    return read_split(TaskConfig(kind=kind, train=str(path), text="text", label=label), "train")


def covered(rows):
    pairs = zip(rows.texts, rows.labels, strict=True)
    return [[(text[start:end], name) for start, end, name in label] for (text,), label in pairs]


def lines(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


@pytest.mark.parametrize(
    "tags",
    [
        "B-person I-person O B-person O B-place",
        "I-person I-person O I-person O I-place",
        "B-person E-person O S-person O S-place",
        "B-person L-person O U-person O U-place",
    ],
    ids=["BIO", "IOB1", "BIOES", "BILOU"],
)
@pytest.mark.parametrize(("between", "gap"), [("\t", "\t\n"), (" NN ", "\r\n\r\n")])
def test_conll_gives_a_row_for_each_sentence(tmp_path, tags, between, gap):
    sentence = "".join(f"{w}{between}{t}\n" for w, t in zip(TEXT.split(), tags.split(), strict=True))
    (tmp_path / "a.txt").write_text(f"-DOCSTART- O\n\n{sentence}{gap}#tag{between}O\n", newline="")
    rows = read(tmp_path / "a.txt")
    assert (rows.texts, covered(rows)) == ([(TEXT,), ("#tag",)], [SPANS, []])
    assert rows.place(0) == "a.txt, line 3"


def test_neighbours_of_one_type_stay_apart(tmp_path):
    (tmp_path / "a.conll").write_text("Ann I-person\nBo B-person\nCy S-person\nDi I-person\n")
    assert [words for words, _ in covered(read(tmp_path / "a.conll"))[0]] == ["Ann", "Bo", "Cy", "Di"]


@pytest.mark.parametrize(
    "label",
    [
        OFFSETS,
        [{"start": a, "end": b, "label": c} for a, b, c in OFFSETS],
        [{"start_offset": a, "end_offset": b, "label": c, "id": 1} for a, b, c in OFFSETS],
        json.dumps(OFFSETS),
        repr([tuple(own) for own in OFFSETS]),
    ],
)
def test_no_spans_is_a_label_and_a_blank_is_none(tmp_path, label):
    records = [{"text": TEXT, "spans": label}, {"text": "Hello", "spans": []}, {"text": "Not yet"}]
    rows = read(lines(tmp_path / "a.jsonl", records))
    assert covered(rows) == [SPANS, []] and rows.files[0].unlabelled_lines == [3]


@pytest.mark.parametrize("start", [12, 14], ids=["characters", "UTF-16 units"])
def test_offsets_after_emoji_are_read_either_way(tmp_path, start):
    records = [{"text": "😀😀 hello to Ann and all", "spans": [[start, start + 3, "person"]]}] * 2
    assert covered(read(lines(tmp_path / "a.jsonl", records)))[0] == [("Ann", "person")]


def test_a_spreadsheet_has_a_column_of_words_for_each_type(tmp_path):
    rows = [
        {"text": TEXT, "person": "ann  lee; Bo", "place": "Rome"},
        {"text": "Bob paid 12.50 to Bo", "person": "Bo", "place": "12.5"},
        {"text": "Hello", "person": "-", "place": ""},
        {"text": "Not yet", "person": "", "place": ""},
    ]
    found = read(write_csv(tmp_path / "a.csv", rows), ["person", "place"])
    assert covered(found) == [SPANS, [("12.50", "place"), ("Bo", "person")], []]


def test_label_studio_gives_a_column_for_each_control(tmp_path):
    def task(*annotations):
        return {"id": 1, "data": {"text": TEXT}, "annotations": list(annotations)}

    spans = [{"from_name": "who", "value": {"start": a, "end": b, "labels": [c]}} for a, b, c in OFFSETS]
    choice = {"from_name": "tone", "value": {"choices": ["warm"]}}
    tasks = [
        task({"result": [*spans, choice]}),
        task({"result": []}),
        task({"result": spans, "was_cancelled": True}),
    ]
    (tmp_path / "a.json").write_text(json.dumps(tasks))
    assert covered(read(tmp_path / "a.json", "who")) == [SPANS, []]
    assert read(tmp_path / "a.json", "tone", "classification").labels == ["warm"]


def test_only_what_was_accepted_in_prodigy_is_a_label(tmp_path):
    spans = [{"start": a, "end": b, "label": c} for a, b, c in OFFSETS]
    row = {"text": TEXT, "_task_hash": 1}
    records = [row | {"spans": spans, "answer": own} for own in ("accept", "reject", "ignore")]
    assert covered(read(lines(tmp_path / "a.jsonl", [*records, row | {"answer": "accept"}]))) == [SPANS, []]
    records = [row | {"label": "SPAM", "answer": own} for own in ("accept", "reject", "ignore")]
    assert read(lines(tmp_path / "b.jsonl", records), "label", "classification").labels == [
        "SPAM",
        "not SPAM",
    ]


def test_check_names_the_line_of_each_fault(tmp_path, tiny_encoder, cli):
    faults = {
        "span_out_of_range": ("the cat is fine", [[4, 40, "pet"]]),
        "span_with_spaces": ("a cat is good", [[1, 6, "pet"]]),
        "overlapping_spans": ("a red cat is bad", [[2, 9, "pet"], [6, 9, "pet"]]),
        "span_splits_token": ("this bird is slow", [[5, 7, "pet"]]),
        "marked_elsewhere": ("the dog is awful", []),
    }
    good = [(f"the dog is {word}", [[4, 7, "pet"]]) for word in ("red", "blue", "green")]
    lines(tmp_path / "a.jsonl", [{"text": text, "spans": own} for text, own in [*faults.values(), *good]])
    task = {"kind": "spans", "train": "a.jsonl", "text": "text", "label": "spans"}
    (tmp_path / "a.toml").write_text(tomli_w.dumps({"encoder": str(tiny_encoder), "tasks": {"pets": task}}))
    found = {
        own["code"]: own["line"]
        for own in json.loads(cli("check", tmp_path / "a.toml", "--json").out)["findings"]
    }
    assert {code: found.get(code) for code in faults} == {code: line for line, code in enumerate(faults, 1)}


def test_a_cell_that_is_no_list_of_spans_is_refused(tmp_path):
    with pytest.raises(minbert.MinbertError, match=r"line 2: .* is not a list of spans"):
        read(lines(tmp_path / "a.jsonl", [{"text": TEXT, "spans": own} for own in (OFFSETS, [[0, "x"]])]))


def test_init_takes_columns_of_words_for_spans(tmp_path):
    rows = [
        {
            "text": f"I was charged for order A{i}7 and the {thing} never came",
            "order": f"A{i}7",
            "product": thing,
        }
        for i, thing in enumerate(["kettle", "lamp", "sofa", "bike"] * 5)
    ]
    (task,) = minbert.init(write_csv(tmp_path / "a.csv", rows)).config["tasks"].values()
    assert (task["kind"], task["label"]) == ("spans", ["order", "product"])


@pytest.mark.parametrize(
    ("name", "kinds"),
    [
        ("snips", ["classification", "spans"]),
        ("wnut17", ["spans"]),
        ("exports/doccano-intents.jsonl", ["spans", "classification"]),
        *((f"exports/{own}-spans.jsonl", ["spans"]) for own in ("doccano", "prodigy")),
        *((f"exports/{own}-classes.jsonl", ["classification"]) for own in ("doccano", "prodigy")),
        ("exports/label-studio-spans.json", ["spans"]),
    ],
)
def test_init_recognizes_real_files(real_data, name, kinds):
    assert [task["kind"] for task in minbert.init(real_data / name).config["tasks"].values()] == kinds


def test_one_way_of_counting_holds_for_the_whole_file(tmp_path):
    """In the first row both ways fit. The second can only count an emoji as two."""
    records = [
        {"text": "😀我住在北京很多年了", "spans": [[5, 7, "place"]]},
        {"text": "😀我去上海", "spans": [[4, 6, "place"]]},
    ]
    assert covered(read(lines(tmp_path / "a.jsonl", records))) == [[("北京", "place")], [("上海", "place")]]


@pytest.mark.parametrize("numbers", ["{i}\t", "7\t{i}\t"])
def test_conll_may_number_its_words(tmp_path, numbers):
    tags = ["B-person", "I-person", "O", "B-person", "O", "B-place"]
    words = enumerate(zip(TEXT.split(), tags, strict=True), 1)
    (tmp_path / "a.txt").write_text("".join(f"{numbers.format(i=i)}{w}\t{tag}\n" for i, (w, tag) in words))
    assert covered(read(tmp_path / "a.txt")) == [SPANS]
