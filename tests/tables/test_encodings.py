import pytest

from minbert.config.schema import TaskConfig
from minbert.corpus.corpus import sources_of
from minbert.data.examples import open_source
from minbert.errors import MinbertError

TEXTS = {
    "cp1250": ["Dziękuję, wszystko działa świetnie", "Przesyłka dotarła uszkodzona"],
    "cp1251": ["Спасибо, всё хорошо", "Товар пришёл сломанным"],
    "cp1252": ["It’s the “best” café", "Die Größe passt für mich"],
    "cp1253": ["Πολύ καλό προϊόν", "Το δέμα άργησε"],
    "cp1254": ["Ürün çok güzel, teşekkürler", "Kargo geç geldi, kutu kırık"],
    "cp932": ["とても良い商品です", "配達が遅すぎます"],
    "gb18030": ["质量很好，非常满意", "快递太慢了"],
    "mac_roman": ["Très bon, déjà livré", "Le colis est arrivé cassé"],
}


def content(texts):
    return "text;label\n" + "".join(f"{text};a\n" for text in texts)


@pytest.mark.parametrize("plain_rows", [0, 20_000])
@pytest.mark.parametrize("encoding", TEXTS)
def test_a_code_page_is_found_and_named(opened, encoding, plain_rows):
    texts = ["the lamp works well"] * plain_rows + TEXTS[encoding]
    table = opened(content(texts).encode(encoding), "text")
    assert [row.cells[0] for row in table.rows()] == texts
    assert f"read as {encoding.replace('_', '-')}." in table.notes[0]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
@pytest.mark.parametrize(
    "text", ["a", "é", "😀", "上海", "ID3 é", "BMW é", "+ZeVnLIqe-", "~{<:~}", "<meta charset=koi8-r> é"]
)
def test_unicode_is_never_taken_for_something_else(opened, encoding, text):
    table = opened(content([text]).encode(encoding), "text")
    assert [row.cells[0] for row in table.rows()] == [text]
    assert bool(table.notes) == (encoding in ("utf-16", "utf-32"))


@pytest.mark.parametrize("encoding", ["cp850", "utf-16-be"])
def test_a_tasks_encoding_overrules_the_guess(tmp_path, encoding):
    path = tmp_path / "t.csv"
    path.write_bytes(content(["Größe"]).encode(encoding))
    task = TaskConfig(kind="classification", train=path, text="text", label="label", encoding=encoding)
    table = open_source(sources_of(task, "train")[0], ["text"])
    assert [row.cells[0] for row in table.rows()] == ["Größe"]
    assert not table.notes


@pytest.mark.parametrize(
    ("encoding", "message"),
    [
        ("klingon", '"klingon" is not a known encoding'),
        ("base64", '"base64" is not a known encoding'),
        ("UTF8", "line 2: these bytes are not utf-8 text"),
        ("utf-16", "line 1: these bytes are not utf-16 text"),
    ],
)
def test_an_unknown_or_wrong_encoding_is_refused(cells, encoding, message):
    with pytest.raises(MinbertError, match=message):
        cells(content(TEXTS["cp1251"]).encode("cp1251"), encoding=encoding)


def test_utf8_read_as_a_code_page_is_pointed_out(opened):
    table = opened(content(TEXTS["cp1251"]), encoding="cp1251")
    assert table.notes == ["t.csv: read as cp1251, as asked, but it looks like UTF-8."]
