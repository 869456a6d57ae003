"""Files as people save them give the same result as clean ones."""

import json
import random
import re
import zipfile

import openpyxl
import pandas as pd
import pytest

from simulator import InputError
from simulator.files.networks import read_network
from simulator.files.tables import join_tables, read_headings, read_matrix, read_table
from simulator.files.text import read_text

HEADINGS = {"name": ["name", "who"], "score": ["score"]}
CLEAN = "name,score\nZoë,1.5\nNA,-2\n"
ROWS = [{"name": "Zoë", "score": 1.5}, {"name": "NA", "score": -2}]


def read(tmp_path, text, encoding="utf-8", **more):
    if text is not None:
        (tmp_path / "t").write_bytes(text.encode(encoding))
    table = read_table(tmp_path / "t", HEADINGS, [list(HEADINGS)], **more)
    return list(zip(table.columns["name"], table.numbers("score"), strict=True))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        f"```csv\n{CLEAN}```\n",
        CLEAN.replace(",", ";").replace(".", ","),
        "sep=;\n" + CLEAN.replace(",", ";"),
        'My scores, 2025\n\n WHO , Score,,\n\n Zoë , "1,5"\n,,\nNA,-2.0e0,,'.replace(
            "-2.0e0", "-2"
        ),
        'id,score,note,name\n1,1.5,"two\nlines, and a comma",Zoë\n2,-2,,NA\n',
        CLEAN.replace("NA", "name,score\nNA"),
        json.dumps({"name": "Zoë", "score": 1.5}) + '\n\n{"Score": "-2", "name": "NA", "x": [1]}',
        json.dumps([{"name": "Zoë", "score": 1.5}, {"name": "NA", "score": -2}], indent=1),
        json.dumps({"about": {"run": 1}, "models": [{"name": "m"}], "data": {"rows": ROWS}}),
        json.dumps(dict(enumerate(ROWS))),
        json.dumps({"name": ["Zoë", "NA"], "score": [1.5, -2]}),
        json.dumps({"name": {"0": "Zoë", "1": "NA"}, "score": {"0": 1.5, "1": -2.0}}),
    ],
)
def test_text_files(tmp_path, text, encoding):
    assert read(tmp_path, text, encoding) == [("Zoë", 1.5), ("NA", -2)]


def test_a_workbook_with_a_cover_sheet_and_a_title(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet()
    for cells in (["Title"], [], [None, "Name", "Score"], [None, "Zoë", 1.5], [None, 7.0, "-2"]):
        sheet.append(cells)
    book.save(tmp_path / "t")
    assert read(tmp_path, None) == [("Zoë", 1.5), ("7", -2)]


def test_spellings_of_one_name_are_one_and_near_misses_are_noted(tmp_path):
    cells = ["Zoë 4", "zoe\u0308  4", "ZOË \uff14", "Zoë 4.", "\x1b[32mZoë 4\x1b[0m", "Zoë-4"]
    (tmp_path / "t").write_text("name\n" + "\n".join(cells), "utf-8")
    names, (codes,) = read_table(tmp_path / "t", HEADINGS, [["name"]]).names("name")
    assert names == ["Zoë 4", "Zoë-4"] and list(codes) == [0, 0, 0, 0, 0, 1]


def test_a_column_can_be_named(tmp_path):
    assert read(tmp_path, "name,score,mark\nx,1,2", chosen={"score": "Mark"}) == [("x", 2)]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("name,mark\nx,1", "row 1: no column for score.*--column score="),
        ("name,score\n\nx,high", "row 3: score is 'high'"),
        ("name,score\nx,", "row 2: score is ''"),
        ("name,score\nx,inf", "row 2"),
        ("name,score\nx,1,5", "row 2: it has more cells"),
        ('name,score\nx,"1,234"', "row 2.*decimals or thousands"),
        ('name,score\nx,1\ny,"2\nz,3\n', "row 3: a quotation mark"),
        ('name,score\nx,1\n"y,2\nz,3\n', "row 3"),
        ("name,score,score\nx,1,2", "two columns"),
        (json.dumps({"old": ROWS, "new": ROWS}), "'old' and 'new' each hold such a table"),
        ("name,score\n", "no rows"),
        ("", "no rows"),
        ('[{"name": "x", "score": 1},', "not valid JSON"),
        ('[{"name": "x", "score": 1}, 3]', "row 2: this is not a JSON object"),
        pytest.param(
            '{"name": ' + "[" * 50_000, "row 1: values are nested|not valid JSON", id="deep"
        ),
        ('{"name": "x"}', "^no column for score"),
        pytest.param("name,score" + ",a" * 999 + "\nx,1", "1,000 columns", id="wide"),
        ("PAR1 and no more", "not a Parquet file"),
        ('{"name": "x", "score": 1}\n{"name": ', "not valid JSON.*line 2"),
        ("\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\1", "not text"),
    ],
)
def test_what_is_unclear_is_refused_by_row_and_cause(tmp_path, text, words):
    with pytest.raises(InputError, match=words):
        read(tmp_path, text)


def table_of(tmp_path, text, roles, name="t"):
    (tmp_path / name).write_text(text, "utf-8")
    return read_table(tmp_path / name, {role: [role] for role in roles}, [roles[:1]])


def numbers(tmp_path, cells, separator, step):
    text = "".join(f'x{separator}"{cell}"\n' for cell in ["n", *cells])
    return list(table_of(tmp_path, text, ["n"]).numbers("n", step=step))


@pytest.mark.parametrize(
    ("cells", "separator", "step", "expected"),
    [
        (["20.000", "1.234"], ",", 0, [20, 1.234]),
        (["1,234", "2,500"], ";", 0, [1.234, 2.5]),
        (["1,234", "0,5"], ",", 0, [1.234, 0.5]),
        (["1,234.5", "1.234,5", "1 234,5", "1'234.5"], ",", 0, [1234.5] * 4),
        (["12,345%", "30 %", "0.4"], ",", 0, [0.12345, 0.3, 0.4]),
        (["\u22122,5", "1e-3"], ";", 0, [-2.5, 0.001]),
        (["2.000", "1.250"], ";", 1, [2000, 1250]),
        (["2,000", "20"], ",", 1, [2000, 20]),
        (["20.0", "20,00", "1,000,000"], ",", 1, [20, 20, 1e6]),
    ],
)
def test_numbers_with_one_reading(tmp_path, cells, separator, step, expected):
    assert numbers(tmp_path, cells, separator, step) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("cells", "separator", "step", "words"),
    [
        (["20.000", "14.000"], ",", 1, "row 2.*'20.000'. That may be 20 or 20000"),
        (["14", "20.000"], ",", 1, "row 3.*20 or 20000"),
        (["20,000", "14"], ";", 1, "20 or 20000"),
        (["11.500"], ",", 0.5, "11.5 or 11500"),
        (["1.234", "0,5"], ";", 0, "1.234 or 1234"),
        (["1,234", "2.5"], ",", 0, "1.234 or 1234"),
        (["1,234", "1,234,567"], ",", 0, "1.234 or 1234"),
        (["30%", "40"], ",", 0, "row 3.*% sign"),
        (["1,2,3"], ",", 0, "Write a number"),
        (["4 5"], ",", 0, "Write a number"),
    ],
)
def test_numbers_with_two_readings_or_none_are_refused(tmp_path, cells, separator, step, words):
    with pytest.raises(InputError, match=words):
        numbers(tmp_path, cells, separator, step)


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("name", ["Zoë", "Åsa", "Müller", "François", "Søren", "Þór", "€5"])
def test_accents_in_a_very_short_file(tmp_path, name, encoding):
    assert read(tmp_path, f"name,score\n{name},1\n", encoding) == [(name, 1)]


@pytest.mark.parametrize(
    ("name", "encoding"),
    [("Łucja Wiśniewska", "cp1250"), ("Модель", "cp1251"), ("文心一言", "gbk")],
)
def test_other_code_pages_are_read_as_written(tmp_path, name, encoding):
    assert read(tmp_path, f"name,score\n{name},1\n", encoding) == [(name, 1)]


def test_utf8_with_the_bullets_of_word_is_read_as_written(tmp_path):
    text = "Skills\n" + "\uf0b7\tSQL\n\uf0a7\tRésumés\n" * 5
    (tmp_path / "t").write_bytes(text.encode())
    assert read_text(tmp_path / "t") == text


def test_an_accent_far_down_a_file_is_read(tmp_path):
    text = "anna,1\n" * 50_000 + "Zoë,2\n"
    (tmp_path / "t").write_bytes(text.encode())
    assert read_text(tmp_path / "t") == text


def test_any_ragged_table_is_read_back_with_its_row_numbers(tmp_path):
    rng = random.Random(0)
    for separator in ",;\t|" * 10:
        lines, expected = ["A title, with; marks", f"name{separator}score{separator}note"], []
        for score in range(rng.randrange(1, 150)):
            lines += [""] * rng.choice([0, 0, 1, 9])
            name = rng.choice(["a", "b, c", "d;e", "two\nlines", 'a "b"'])
            quoted = name.replace('"', '""')
            lines.append(f'"{quoted}"{separator}{score}' + separator * rng.choice([0, 1, 30]))
            expected.append((len(lines), name, score))
        table = table_of(tmp_path, "\n".join(lines), ["name", "score"])
        found = zip(table.rows, table.columns["name"], table.numbers("score"), strict=True)
        assert list(found) == expected


def save_workbook(path, *rows):
    book = openpyxl.Workbook()
    for cells in rows:
        book.active.append(cells)
    book.save(path)


def rewrite_sheet(path, change):
    with zipfile.ZipFile(path) as old:
        parts = {name: old.read(name) for name in old.namelist()}
    with zipfile.ZipFile(path, "w") as new:
        for name, part in parts.items():
            new.writestr(name, change(part) if name.endswith("sheet1.xml") else part)


def test_a_formula_needs_a_saved_value_only_where_it_is_used(tmp_path):
    save_workbook(tmp_path / "t", ["name", "score", "twice"], ["x", "=1+1", "=2*B2"])
    with pytest.raises(InputError, match="cell B2 is a formula"):
        read(tmp_path, None)
    empty = rb"1\+1</f><v( ?/|></v)>"  # openpyxl writes the second form if lxml is installed.
    rewrite_sheet(tmp_path / "t", lambda xml: re.sub(empty, b"1+1</f><v>2</v>", xml))
    assert read(tmp_path, None) == [("x", 2)]


@pytest.mark.parametrize("header", [["source", "target"], [1, 2]])
def test_a_formula_with_no_saved_value_is_no_missing_tie(tmp_path, header):
    save_workbook(tmp_path / "n", header, [2, "=A2+1"])
    with pytest.raises(InputError, match="cell B2 is a formula"):
        read_network(tmp_path / "n")


def test_a_damaged_workbook_is_refused(tmp_path):
    save_workbook(tmp_path / "t", ["name", "score"], *[["x", 1]] * 20)
    rewrite_sheet(tmp_path / "t", lambda xml: xml[:-300])
    with pytest.raises(InputError, match="damaged"):
        read(tmp_path, None)
    (tmp_path / "t").write_bytes((tmp_path / "t").read_bytes()[:500])
    with pytest.raises(InputError, match="damaged"):
        read(tmp_path, None)


@pytest.mark.parametrize("form", ["to_parquet", "to_json", "to_csv", "to_excel"])
def test_what_pandas_saves_with_a_list_and_a_gap(tmp_path, form):
    path = tmp_path / "t.xlsx"  # The contents decide, not the name.
    frame = pd.DataFrame({"name": [["Zoë", "v1"], ["Bo", "v2"]], "score": [1.5, None]})
    getattr(frame, form)(path)
    table = read_table(path, HEADINGS, [list(HEADINGS)]).first_of_lists("name")
    assert list(table.columns["name"]) == ["Zoë", "Bo"] and "first entry" in table.notes[0]
    assert list(table.columns["score"]) == ["1.5", ""]


def test_columns_with_no_role_can_be_stacked(tmp_path):
    table = table_of(tmp_path, "Title\nitem,alpha,beta\n7,1,2\n8,3,high\n", ["item"])
    assert read_headings(tmp_path / "t", {"item": ["item"]}) == ({"item": "item"}, table.unused)
    long = table.stack(table.unused, "judge", "score")
    assert [list(long.columns[role]) for role in ("item", "judge", "score")] == [
        ["7", "8", "7", "8"],
        ["alpha", "alpha", "beta", "beta"],
        ["1", "3", "2", "high"],
    ]
    with pytest.raises(InputError, match="row 4, column 'beta': score is 'high'"):
        long.numbers("score")


def test_json_keys_that_differ_in_punctuation_stay_apart(tmp_path):
    table = table_of(tmp_path, '{"item": 1, "judge-r": 2, "judge-r+": 3}', ["item"])
    assert {name: cells[0] for name, cells in table.other.items()} == {
        "judge-r": "2",
        "judge-r+": "3",
    }


def test_joined_tables_name_the_file_and_the_row(tmp_path):
    texts = {"a": "name,score,item\nx,1,1\n", "b": "score,name\n2,y\n\nlow,z\n"}
    roles = ["name", "score", "item"]
    table = join_tables({name: table_of(tmp_path, t, roles, name) for name, t in texts.items()})
    assert list(table.columns["name"]) == ["x", "y", "z"]
    assert table.notes == ["a: the column 'item' is ignored, since other files lack it."]
    with pytest.raises(InputError, match="b: row 4: score is 'low'"):
        table.numbers("score")


@pytest.mark.parametrize(
    "text",
    [
        ",a,b\na,,0.5\nb,0.25,1\n",
        "Pass rates, 2025\n\njudge,a,b\na,n/a,50%\nb,25%,100%\n",
        ";;Writer\n;Judge;a;b\n;a;-;0,5\n;b;0,25;1\n",
        "judge,a,b,Mean\na,,0.5,0.5\nb,0.25,1,0.6\nAverage,0.25,0.75,0.55\n",
    ],
)
def test_a_matrix(tmp_path, text):
    (tmp_path / "t").write_text(text)
    table = read_matrix(tmp_path / "t", "judge", "writer", "value")
    table = table.without(table.is_missing("value"), "it is empty")
    cells = zip(
        table.columns["judge"], table.columns["writer"], table.numbers("value"), strict=True
    )
    assert list(cells) == [("b", "a", 0.25), ("a", "b", 0.5), ("b", "b", 1)]


@pytest.mark.parametrize("text", ["a,1,2\nb,3,4\n", "a,b\n1,2\n", "j,a,A\na,1,2\n", ""])
def test_a_matrix_needs_its_names(tmp_path, text):
    (tmp_path / "t").write_text(text)
    with pytest.raises(InputError, match="name"):
        read_matrix(tmp_path / "t", "judge", "writer", "value")
