"""LibreOffice Calc, driven by a Basic macro as a person would drive it by hand."""

import shutil
import subprocess
from xml.sax.saxutils import escape

import pytest

MODULE = """<?xml version="1.0" encoding="UTF-8"?>
<script:module xmlns:script="http://openoffice.org/2000/script" script:name="Module1"
 script:language="StarBasic">{}</script:module>"""
MACRO = """
Dim book, sheet

Function Setting(key, value)
    Dim made As New com.sun.star.beans.PropertyValue
    made.Name = key : made.Value = value : Setting = made
End Function

Function Used()
    cursor = sheet.createCursor() : cursor.gotoEndOfUsedArea(False) : cursor.gotoStartOfUsedArea(True)
    Used = cursor
End Function

Function Place(heading)
    For i = 0 To 99
        If sheet.getCellByPosition(i, 0).String = heading Then Place = i
    Next
End Function

Sub SortBy(heading)
    Dim fields(0) As New com.sun.star.table.TableSortField
    fields(0).Field = Place(heading) : fields(0).IsAscending = True
    Used().sort(Array(Setting("SortFields", fields()), Setting("ContainsHeader", True)))
End Sub

Sub ShowOnly(heading, value)
    Dim fields(0) As New com.sun.star.sheet.TableFilterField
    fields(0).Field = Place(heading) : fields(0).StringValue = value
    fields(0).Operator = com.sun.star.sheet.FilterOperator.EQUAL
    rule = Used().createFilterDescriptor(True) : rule.ContainsHeader = True : rule.setFilterFields(fields())
    Used().filter(rule)
End Sub

Sub AddColumn(at, heading)
    sheet.Columns.insertByIndex(at, 1) : sheet.getCellByPosition(at, 0).String = heading
End Sub

Sub Enter(id, heading, value)
    ids = Place("id")
    For row = 1 To Used().RangeAddress.EndRow
        If sheet.getCellByPosition(ids, row).String = id Then Exit For
    Next
    sheet.getCellByPosition(Place(heading), row).String = value
End Sub

Sub AddClass(label, description)
    codebook = book.Sheets.getByName("codebook")
    cursor = codebook.createCursor() : cursor.gotoEndOfUsedArea(False)
    codebook.getCellByPosition(0, cursor.RangeAddress.EndRow + 1).String = label
    codebook.getCellByPosition(1, cursor.RangeAddress.EndRow + 1).String = description
End Sub

Sub Work
    On Error GoTo Done
    book = StarDesktop.loadComponentFromURL("{source}", "_blank", 0, Array(Setting("Hidden", True)))
    sheet = book.Sheets(0)
    {steps}
    book.storeToURL("{target}", Array(Setting("FilterName", "{format}")))
Done:
    book.close(True)
End Sub
"""
FORMATS = {".xlsx": "Calc MS Excel 2007 XML", ".ods": "calc8", ".pdf": "calc_pdf_Export"}


def step(name, *arguments):
    """A call of one of the macro's routines."""
    shown = [
        str(item) if isinstance(item, int) else '"' + item.replace('"', '""') + '"' for item in arguments
    ]
    return f"{name}({', '.join(shown)})"


def work_in_calc(source, target, steps, profile):
    program = shutil.which("soffice") or pytest.skip("needs LibreOffice")
    command = [program, f"-env:UserInstallation={profile.as_uri()}", "--headless", "--norestore"]
    module = profile / "user/basic/Standard/Module1.xba"
    if not module.exists():
        subprocess.run([*command, "--terminate_after_init"], check=True, timeout=120)
    about = {"source": source.as_uri(), "target": target.as_uri(), "format": FORMATS[target.suffix]}
    module.write_text(MODULE.format(escape(MACRO.format(steps="\n".join(steps), **about))), encoding="utf-8")
    subprocess.run([*command, "macro:///Standard.Module1.Work"], check=True, timeout=120)
    assert target.is_file(), "the macro failed"
    return target
