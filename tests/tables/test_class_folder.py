import pytest

from minbert.tables import is_class_folder, open_table

LINES = "It works, and well\nGood value\n"


@pytest.fixture
def folder(tmp_path):
    def write(files):
        for name, content in files.items():
            path = tmp_path / "data" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / "data"

    return write


def read(path):
    assert is_class_folder(path)
    table = open_table(path)
    assert table.columns == ["text", "label"]
    return [(table.place(row.line), *row.cells) for row in table.rows()], table.notes


@pytest.mark.parametrize("name", ["{}.txt", "reviews.{}"])
def test_a_file_a_class(folder, name):
    neg, pos = name.format("neg"), name.format("pos")
    rows, notes = read(
        folder({pos: LINES, neg: 'text\r\n\r\n"Bad\r\n', "README.txt": LINES, ".DS_Store": ""})
    )
    assert rows == [
        (f"data/{neg}, line 1", "text", "neg"),
        (f"data/{neg}, line 3", '"Bad', "neg"),
        (f"data/{pos}, line 1", "It works, and well", "pos"),
        (f"data/{pos}, line 2", "Good value", "pos"),
    ]
    assert notes[0] == 'data: skipped "README.txt".'


def test_a_folder_a_class(folder):
    russian = "Спасибо, всё хорошо"
    files = {
        "pos/1.txt": LINES,
        "pos/2": russian.encode("cp1251"),
        "neg/1.txt": "Bad",
        "unsup/1.txt": "So so",
    }
    rows, notes = read(folder(files | {"urls_pos.txt": LINES, "urls_neg.txt": LINES}))
    assert rows == [
        ("data/neg/1.txt", "Bad", "neg"),
        ("data/pos/1.txt", LINES.strip(), "pos"),
        ("data/pos/2", russian, "pos"),
        ("data/unsup/1.txt", "So so", None),
    ]
    assert notes[0] == 'data: skipped "urls_neg.txt", "urls_pos.txt".'
    assert notes[-1].startswith("data/pos/2: not UTF-8, so read as cp1251")


def test_a_class_may_be_named_like_a_split(folder):
    assert is_class_folder(folder(dict.fromkeys(["pay.txt", "leave.txt", "training.txt"], LINES)))


def test_many_texts_may_be_named_for_their_split(folder):
    assert is_class_folder(folder({f"{name}/train_{i}.txt": LINES for name in "ab" for i in range(10)}))


@pytest.mark.parametrize(
    "files",
    [
        dict.fromkeys(["train.txt", "test.txt", "labels.txt"], LINES),
        dict.fromkeys(["train/a.txt", "test/a.txt"], LINES),
        dict.fromkeys(["may.csv", "june.csv"], "text,label\na,1\n"),
        dict.fromkeys(["may.txt", "june.txt"], "a\t1\nb\t0\n"),
        dict.fromkeys(["may.txt", "june.txt"], "__label__a one\n__label__b two\n"),
        dict.fromkeys(["shop/a.csv", "bank/a.csv"], "text,label\na,1\n"),
        dict.fromkeys(["shop/train.txt", "bank/train.txt"], LINES),
        dict.fromkeys(["shop/shop-train.txt", "shop/labels.txt", "bank/train.txt", "bank/dev.txt"], LINES),
        {"texts.txt": LINES},
    ],
)
def test_other_folders_are_not_classes(folder, files):
    assert not is_class_folder(folder(files))
