"""Every public table reads whole, with no hint."""

import csv
import io

import pytest

from minbert.tables import open_table

# Rows and columns.
WITH_HEADER = {
    "banking77/test.csv": (3080, 2),
    "banking77/train.csv": (10003, 2),
    "clothing/reviews.csv": (23486, 11),
    "cs224n/ids-cfimdb-dev.csv": (245, 4),
    "cs224n/ids-cfimdb-test-student.csv": (488, 4),
    "cs224n/ids-cfimdb-train.csv": (1707, 4),
    "cs224n/ids-sst-dev.csv": (1101, 4),
    "cs224n/ids-sst-test-student.csv": (2210, 4),
    "cs224n/ids-sst-train.csv": (8544, 4),
    "cs224n/quora-dev.csv": (20214, 5),
    "cs224n/sts-dev.csv": (863, 5),
    "cs224n/sts-test-student.csv": (1725, 4),
    "cs224n/sts-train.csv": (6040, 5),
    "fewshot/banking77/test.csv": (3080, 2),
    "fewshot/banking77/train-10.csv": (770, 2),
    "fewshot/banking77/train-5.csv": (385, 2),
    "fewshot/clinc150/off-topic.csv": (1000, 1),
    "fewshot/clinc150/test.csv": (4500, 2),
    "fewshot/clinc150/train-10.csv": (1500, 2),
    "fewshot/clinc150/train-5.csv": (750, 2),
    "fewshot/hwu64/test.csv": (1076, 2),
    "fewshot/hwu64/train-10.csv": (640, 2),
    "fewshot/hwu64/train-5.csv": (320, 2),
    "hyperpartisan/test.csv": (628, 3),
    "hyperpartisan/train.csv": (645, 3),
    "restaurant-reviews/Restaurant_Reviews.xlsx": (1000, 2),
    "sick/SICK_train.txt": (4500, 5),
    "sick/SICK_trial.txt": (500, 5),
    "snips/dev.jsonl": (700, 3),
    "snips/test.jsonl": (700, 3),
    "snips/train.jsonl": (13084, 3),
}
WITHOUT_HEADER = {
    "goemotions/dev.tsv": (5426, 3),
    "goemotions/labels.txt": (28, 1),
    "goemotions/train.tsv": (43410, 3),
    "semeval/2015.images.test.tsv": (1500, 3),
    "semeval/2016.headlines.test.tsv": (1498, 3),
    "stsb-de/stsb-de-dev.csv": (1500, 3),
    "stsb-de/stsb-de-train.csv": (5749, 3),
}


def count_rows(table):
    return sum(1 for _ in table.rows())


@pytest.mark.parametrize(("file", "shape"), (WITH_HEADER | WITHOUT_HEADER).items())
def test_a_table_is_read_whole(real_data, file, shape):
    table = open_table(real_data / file)
    assert (count_rows(table), len(table.columns)) == shape
    assert (table.has_header, table.notes) == (file in WITH_HEADER, [])


def test_quoras_training_file_has_a_row_for_each_record(real_data):
    """Copies of this file differ in length."""
    path = real_data / "cs224n/quora-train.csv"
    with path.open(encoding="utf-8", newline="") as file:
        assert count_rows(open_table(path)) == sum(1 for _ in csv.DictReader(file, delimiter="\t"))


@pytest.mark.parametrize("pattern", ["exports/*", "wnut17/*"])
def test_files_of_labelling_tools_have_rows(real_data, pattern):
    counts = [count_rows(open_table(path)) for path in real_data.glob(pattern)]
    assert counts and all(counts)


@pytest.mark.parametrize("separator", ",;")
@pytest.mark.parametrize("columns", [(0, 1), (1, 0), (1, 2), (2, 0, 1), (1,)], ids=str)
def test_long_articles_in_any_arrangement(real_data, columns, separator):
    with (real_data / "hyperpartisan/test.csv").open(encoding="utf-8", newline="") as file:
        rows = [[row[i] for i in columns] for row in csv.reader(file)]
    saved = io.StringIO()
    csv.writer(saved, delimiter=separator).writerows(rows)
    assert [row.cells for row in open_table(io.BytesIO(saved.getvalue().encode())).rows()] == rows[1:]
