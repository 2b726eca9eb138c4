import pytest

from minbert.tables import open_table

ANSWERS = [[f"R_{i}", f"2024-05-{i + 10}", f"the lamp number {i} broke", "ab"[i % 2]] for i in range(12)]
NAMES = ["ResponseId", "StartDate", "Q1", "Q2"]
QUESTIONS = ["Response ID", "Start Date", "Tell us more", "Team"]
HEADERS = {
    "Qualtrics": [NAMES, QUESTIONS, [f'{{"ImportId":"{name}"}}' for name in NAMES]],
    "Qualtrics' workbook": [NAMES, QUESTIONS],
    "questions": [["V1", "V2", "Q1", "Q2"], ["Person", "Day", "What went wrong?", "Which team?"]],
    "SurveyMonkey": [
        ["Respondent ID", "Date", "What went wrong?", ""],
        ["", "", "Open-Ended Response", "Response"],
    ],
}


@pytest.mark.parametrize("named", [False, True])
@pytest.mark.parametrize("tool", HEADERS)
def test_a_surveys_further_headers_are_skipped_and_named(opened, workbook, tool, named):
    names, *further = HEADERS[tool]
    rows, wanted = [names, *further, *ANSWERS], [names[2]] if named else []
    text = "".join("\t".join(row) + "\n" for row in rows)
    for table in opened(text, *wanted), open_table(workbook(Data=rows), columns=wanted):
        assert table.columns == names
        assert [row.cells for row in table.rows()] == ANSWERS
        assert [note.split(": ")[1][:28] for note in table.notes] == ["skipped a further header row"] * len(
            further
        )


@pytest.mark.parametrize(
    "first", ["Where is it?,rare,n/a,unknown", "text,a,1,2", "Why?,Which team?,3,4", "Hi,,,"]
)
def test_an_odd_first_row_is_data(cells, first):
    rows = "".join(f"lamp {i} broke,{'ab'[i % 2]},{i},{i}\n" for i in range(12))
    assert cells(f"text,label,stars,age\n{first}\n{rows}")[0] == first.split(",")
