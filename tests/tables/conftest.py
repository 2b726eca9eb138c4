import pytest
import xlsxwriter

from minbert.tables import open_table


@pytest.fixture
def opened(tmp_path):
    """Open text or bytes as a file."""

    def open_content(content, *columns, **options):
        path = tmp_path / "t.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return open_table(path, columns=columns, **options)

    return open_content


@pytest.fixture
def cells(opened):
    return lambda *args, **options: [list(row.cells) for row in opened(*args, **options).rows()]


@pytest.fixture
def workbook(tmp_path):
    """Write sheets of rows; `edit` gets the last sheet."""

    def write(edit=None, **sheets):
        path = tmp_path / "book.xlsx"
        with xlsxwriter.Workbook(path) as book:
            for name, rows in sheets.items():
                sheet = book.add_worksheet(name)
                for line, row in enumerate(rows):
                    sheet.write_row(line, 0, row)
            if edit:
                edit(sheet)
        return path

    return write
