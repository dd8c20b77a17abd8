"""Excel workbooks, and the other Office files that people mistake for them."""

import datetime
import io

import openpyxl
import pytest

from daydream import DaydreamError

from support.sample_games import to_zip

HEADER = ["White", "Black", "WhiteElo", "Date", "Result", "Moves", "Remark"]
GAMES = [
    ["Müller", "Таль", 1850, datetime.date(2024, 2, 1), "1-0", "1. e4 e5\n2. Nf3 Nc6", "Short"],
    ["Cy", "Di", None, None, "½-½", "1. d4 d5"],
]


def workbook(**sheets):
    """Return the bytes of an .xlsx file, from the rows of each sheet by its title."""
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()


def test_every_sheet_of_games_is_read_and_no_other(import_content):
    content = workbook(
        Standings=[["White", "Black", "Result"], ["Cy", "Di", "1-0"]],
        Spring=[["Club night"], [], HEADER, GAMES[0]],
        Autumn=[HEADER, GAMES[1]],
    )
    rows, report = import_content(content, name="club.xlsx")
    assert [(row["white"], row["black"], row["white_elo"], row["date"], row["result"]) for row in rows] == [
        ("Müller", "Таль", 1850, "2024.02.01", "1-0"),
        ("Cy", "Di", None, None, "1/2-1/2"),
    ]
    assert [len(row["moves"]) for row in rows] == [4, 2]
    assert not report.skipped


def test_a_bad_game_is_named_by_its_sheet(import_content):
    illegal_game = [*GAMES[1][:5], "1. e4 e4"]
    _, report = import_content(workbook(Spring=[HEADER, GAMES[1], illegal_game]), name="club.xlsx")
    assert 'club.xlsx, sheet "Spring", line 3' in report.examples[0]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (to_zip({"xl/workbook.xml": "<"}), "a workbook that cannot be read"),
        (
            to_zip({"META-INF/manifest.xml": "", "content.xml": "<a/>"}),
            r"OpenDocument file\. Save it as \.xlsx",
        ),
        (to_zip({"word/document.xml": "<a/>"}), "a Word document"),
        (to_zip({"club.xlsx": workbook(Spring=[HEADER, *GAMES])}), "within an archive. Unpack it"),
        (b"\xd0\xcf\x11\xe0" + bytes(100), "old or password-protected Office file"),
        (workbook(Standings=[["White", "Black", "Result"], ["Cy", "Di", "1-0"]]), 'no column "moves"'),
    ],
    ids=["damaged", "ods", "docx", "zipped", "xls", "no games"],
)
def test_a_file_that_cannot_be_read_is_called_what_it_is(import_content, content, message):
    with pytest.raises(DaydreamError, match=message):
        import_content(content, name="club.xlsx")
