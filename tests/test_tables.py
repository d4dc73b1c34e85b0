"""CSV files as people save them give the clean file's table, or a message that names the cause."""

import csv
import datetime
import io
import os
import re
import sys

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from infmf import DataWarning
from infmf.curves import coordinates
from infmf.io.sheets import MAX_FILE_BYTES, NumberReader, format_csv
from infmf.io.table_models import fit_table
from infmf.io.tables import read_table
from tests.memory import peak_of_refusal

CLEAN = "id,fat,850,900.5,1000\n007,22.5,2.61,,1234.5\n008,4.1,-2.83,2.844,0.003\n"
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
VALUES = [[2.61, np.nan, 1234.5], [-2.83, 2.844, 0.003]]


@pytest.fixture
def read(tmp_path):
    def read(text, target="fat", **options):
        path = tmp_path / "table.csv"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_table(path, target, **options)

    return read


def header(text):
    return CLEAN.replace("850,900.5,1000", text)


SAME = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": EUROPEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "tabs and decimal commas": EUROPEAN.replace(";", "\t"),
    "quoted decimal commas": re.sub(r"[^;\n]+", r'"\g<0>"', EUROPEAN).replace(";", ","),
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN.rstrip(),
    "empty rows": "\n \n" + CLEAN.replace("\n", "\n\n,,,,\n"),
    "title": "Meat, batch 7, run 3\n\n" + CLEAN,
    "padded title": "Meat 2024;;;;\nRange;850;;;\n" + EUROPEAN,
    "separator line": "sep=;\n" + EUROPEAN,
    "units": header("850 nm,900.5nm,1000 [nm]"),
    "units and decimal commas": EUROPEAN.replace("850;900,5;1000", "850 nm;900,5 nm;1000 nm"),
    "wavenumbers": header("850 cm-1,900.5 cm-1,1000 cm-1"),
    "names from R": header("X850,X900.5,X1000"),
    "spaces": CLEAN.replace(",", ", "),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "gap as NA": CLEAN.replace(",,", ",NA,"),
    "exponent": EUROPEAN.replace("0,003", "3,0E-03"),
    "typographic minus": CLEAN.replace("-", "\u2212"),
    "thousands": EUROPEAN.replace("1234,5", "1.234,5"),
    "thousands with a space": EUROPEAN.replace("1234,5", "1\u00a0234,5"),
    "joined files": CLEAN.replace("008", CLEAN.splitlines()[0] + "\n008"),
    "capital target": CLEAN.replace("fat", " Fat "),
}


@pytest.mark.parametrize("name", SAME)
@pytest.mark.parametrize("target", ["fat", None])
def test_same_table_as_the_clean_file(read, name, target):
    table = read(SAME[name], target)
    np.testing.assert_equal(table.X.to_numpy(), VALUES)
    np.testing.assert_equal(list(table.grid.values()), [[850, 900.5, 1000]])
    np.testing.assert_equal(table.y, [22.5, 4.1] if target else None)
    assert table.identifiers[0] == ("id", ["007", "008"])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "it is empty"),
        (CLEAN.splitlines()[0], "no rows below the header"),
        (CLEAN.encode("utf-16"), "CSV UTF-8"),
        (CLEAN.replace("fat", "fett"), "no column 'fat'; it has 'fett'"),
        (CLEAN.replace("id", "fat"), "columns 1 and 2 are both called 'fat'"),
        (header("a,b,c"), "no grid positions"),
        (header("850,900,850.0"), "850 is repeated, in columns 3 and 5"),
        (header("850 nm,900 nm,1 um"), "different units"),
        (header('850,900,"1,000"'), "separator of thousands"),
        (header('850,900,"1,000.5"'), "'1,000.5' of column 5 is not a position"),
        (header("850,,1000"), "column 4 is not a position"),
        (header("850,ca 900,1000"), "column 4 is not a position"),
        (header("about 850,852,854"), "'about 850' of column 3 is not a position"),
        ("fat;1;2\n1;987;1,234\n", "'1,234' may mark decimals or thousands"),
        (header("#REF!,900,1000"), "column 3 is not a position"),
        (CLEAN.replace("4.1", "").replace("22.5", "NA"), "no row has a value for the target"),
        (CLEAN + "009,<0.5,1,2,3\n", "line 4, column 'fat': '<0.5' is not"),
        (CLEAN.replace("2.61", "2.6l"), "line 2, column '850': '2.6l' is not"),
        (CLEAN.replace("2.844", "1e999"), "line 3, column '900.5': '1e999' is not a finite"),
        (CLEAN.replace("2.844", "2_844"), "'2_844' is not"),
        (CLEAN.replace("2.61", "2,61"), "line 2 has 6 cells, but the header has 5"),
        (CLEAN.removesuffix(",0.003\n"), "line 3 has 4 cells"),
        (CLEAN.replace("007", '"007'), "line 2 has a stray quote"),
        (EUROPEAN.replace("2,844", "2.844"), "'2.844' has another decimal mark"),
        ("fat;1;2\n1;950;1.020\n", "'1.020' may mark decimals or thousands"),
        ('fat,1,2\n1,950,"1,020"\n', "'1,020' may mark decimals or thousands"),
    ],
)
def test_refusals_name_the_file_and_the_cause(read, text, cause):
    with pytest.raises(ValueError, match=r"table\.csv: .*" + re.escape(cause)):
        read(text)


def test_options_settle_what_the_file_cannot(read):
    text = "fat;1;2\n1;950;1.020\n"
    assert read(text, decimal=",").X.to_numpy().tolist() == [[950, 1020]]
    assert read(text, decimal=".").X.to_numpy().tolist() == [[950, 1.02]]
    windows = CLEAN.replace("007", "Müller").encode("cp1252")
    assert read(windows, encoding="cp1252").identifiers[0][1][0] == "Müller"
    with pytest.raises(ValueError, match="unknown encoding"):
        read(CLEAN, encoding="no such thing")


def test_channels_covariates_and_identifiers(read):
    text = ",a 1,b_1,a 2,b_2,a 3,b_3,age,lot1,lot2,fat\n0,1,4,2,5,3,6,40,7,8,0.5\n"
    table = read(text, covariates=["age"])
    assert list(table.grid) == ["a", "b"]
    assert table.X.to_numpy().tolist() == [[1, 2, 3, 4, 5, 6, 40]]
    assert [name for name, _ in table.identifiers] == ["", "lot1", "lot2"]
    assert list(read(text, identifiers=["b_1", "b_2", "b_3"]).grid) == ["a"]
    fitted = {"b": np.arange(1, 4), "a": np.arange(1, 4)}
    assert read(text, None, channels=fitted).X.to_numpy().tolist() == [[4, 5, 6, 1, 2, 3]]
    with pytest.raises(ValueError, match="needs the channel 'c'"):
        read(text, None, channels={"c": np.arange(3)})
    with pytest.raises(ValueError, match="named twice"):
        read(text, covariates=["fat"])


def test_a_row_of_data_is_not_taken_for_a_header(read):
    with pytest.raises(ValueError, match="is the header missing"):
        read("0.5,2.9,0.1,1.5\n1,2,3,4\n", None, channels={"": np.arange(4)})


@pytest.mark.parametrize(
    ("cells", "task", "expected"),
    [
        (["boy", " girl", "none"], None, ["boy", "girl", "none"]),
        (["01", "-1", "1.0"], None, ["01", "-1", "01"]),
        (["1.1", "1.10", "1.2"], "classification", ["1.1", "1.10", "1.2"]),
        (["0%", "10%", "20 %"] * 5, None, [0.0, 10.0, 20.0] * 5),
        (["1", "2", "3"] * 5, None, ["1", "2", "3"] * 5),
        (["1", "2", "3"], None, [1.0, 2.0, 3.0]),
        (["1", "2"], "regression", [1.0, 2.0]),
        (["0.5", "1.5", "2.5"], "classification", ["0.5", "1.5", "2.5"]),
        (["none", "-", "1", "2"], "classification", ["none", "-", "1", "2"]),
        (["0", "1", "0.00", "1.00"], "classification", ["0", "1", "0", "1"]),
        (["1", "2", "other"], "classification", ["1", "2", "other"]),
    ],
)
def test_classes_or_amounts(read, cells, task, expected):
    text = "fat,1,2\n" + "".join(f"{cell},0.5,0.7\n" for cell in cells)
    assert read(text, task=task).y.tolist() == expected


def test_a_row_of_totals_is_not_trained_on(read):
    rows = "id,fat,1,2,3\na,1.5,1,2,3\nb,2.5,2,,1\nc,4.5,0.33333,1,5\n"
    totals = rows + "Total,8.5,3.333,3,9\n"
    with pytest.raises(ValueError, match="line 5 is the sum of the rows above"):
        read(totals)
    assert len(read(totals, None).X) == len(read(rows + "d,8.5,3.333,3,8\n").X) == 4


def test_amounts_with_a_unit_do_not_become_classes(read):
    text = "fat,1,2\n" + "".join(f"{k}.5 mg,1,2\n" for k in range(30))
    assert read(text).y.tolist() == [k + 0.5 for k in range(30)]
    with pytest.raises(ValueError, match=r"line 32, column 'fat': '1 g' is not"):
        read(text + "1 g,1,2\n")


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (["5", "10", "20"], "--task"),
        (["1.1", "1.10", "1.2"], "--task"),
        (["1a", "1b", "2a"], "--task"),
        (["NA", "EU"], "the class 'NA'"),
    ],
)
def test_classes_in_doubt_keep_their_text_and_get_a_warning(read, cells, cause):
    with pytest.warns(DataWarning, match=cause):
        table = read("fat,1,2\n" + "".join(f"{cell},0.5,0.7\n" for cell in cells * 5))
    assert table.y.tolist() == cells * 5


def test_rows_without_a_target_are_skipped(read):
    table = read(CLEAN + "009,,1,2,oops\n010,NA,1,2,3\n011,7.5,-nan,2,3\n")
    assert (table.lines, table.skipped, table.y.tolist()) == ([2, 3, 6], [4, 5], [22.5, 4.1, 7.5])
    assert table.identifiers == [("id", ["007", "008", "011"])]
    assert np.isnan(table.X.iloc[2, 0])


def test_a_workbook_reads_like_its_csv_file(read, tmp_path):
    cells = [["Batch 7"], [], ["id", "fat", 850, 900.5, 1000]]
    cells += [["007", 22.5, *VALUES[0]], ["008", 4.1, *VALUES[1]]]
    pd.DataFrame(cells).to_excel(path := tmp_path / "book.xlsx", header=False, index=False)
    table, clean = read_table(path, "fat"), read(CLEAN)
    pd.testing.assert_frame_equal(table.X, clean.X)
    assert (table.y.tolist(), table.identifiers) == (clean.y.tolist(), clean.identifiers)
    assert table.lines == [4, 5]
    with pd.ExcelWriter(path, mode="a") as book:
        pd.DataFrame(cells).to_excel(book, sheet_name="more")
    with pytest.raises(ValueError, match="'more'] all have data"):
        read_table(path, "fat")
    path.write_bytes(path.read_bytes()[:2000])
    with pytest.raises(ValueError, match="damaged, locked or not an"):
        read_table(path, "fat")


def test_headers_of_a_workbook(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["fat", *(datetime.timedelta(hours=h) for h in (2, 14, 26.5, 38))])
    book.active.append([0.5, 1, 2, "#DIV/0!", 4])
    book.save(path := tmp_path / "book.xlsx")
    table = read_table(path, "fat")
    np.testing.assert_equal(
        [table.grid[""], table.X.to_numpy()[0]], [[2, 14, 26.5, 38], [1, 2, np.nan, 4]]
    )
    book.active["B1"] = "#REF!"
    book.save(path)
    with pytest.raises(ValueError, match="column 2 is not a position"):
        read_table(path, "fat")


def test_ordinary_tables_are_not_taken_for_faulty_ones(read):
    rows = "".join(f"{k}.5,1,2,3,0.3,True\n" for k in range(5))
    table = read("fat,1000,1002,998,18:1,fed\n" + rows, covariates=["fed"], categories=[])
    assert table.X.to_numpy().tolist() == [[1, 2, 3, 1]] * 5
    assert [name for name, _ in table.identifiers] == ["18:1"]


def test_a_workbook_asks_for_its_extra(tmp_path, monkeypatch):
    pd.DataFrame(VALUES).to_excel(path := tmp_path / "book.xlsx")
    monkeypatch.setitem(sys.modules, "openpyxl", None)
    with pytest.raises(ValueError, match=r"infmf\[excel\]"):
        read_table(path)


def test_curves_in_columns_are_called_transposed(read):
    text = "nm,leaf_1,leaf_2,leaf_3\n" + "".join(f"{t},0.5,0.6,0.7\n" for t in range(850, 900, 5))
    for options in {}, {"target": None, "channels": {"": np.arange(850, 900, 5)}}:
        with pytest.raises(ValueError, match="looks transposed"):
            read(text, **options)


def test_limits(read, tmp_path, monkeypatch):
    (path := tmp_path / "sparse.csv").touch()
    os.truncate(path, MAX_FILE_BYTES + 1)
    with pytest.raises(ValueError, match="bytes, over the limit"):
        read_table(path)
    os.truncate(path, 2 * 10**7)
    with pytest.raises(ValueError, match="line 1 is over the limit"):
        read_table(path)
    monkeypatch.setattr(coordinates, "MAX_VALUES", 9)
    with pytest.raises(ValueError, match="over the limit of 9 values"):
        read(CLEAN)


def test_the_limit_on_points_counts_channels_and_covariates_only(read):
    text = "sample1,fat,age,a 1,a 2,a 3,b 1,b 2,b 3\nx,0.5,30,1,2,3,4,5,6\n"
    assert read(text, covariates=["age"], max_points=7).X.shape == (1, 7)
    with pytest.raises(ValueError, match="over the limit of 6 points"):
        read(text + "a broken row\n", covariates=["age"], max_points=6)


def long_table(path, n_points, n_rows):
    header = ";".join(f"{k},5" for k in range(n_points))
    path.write_text(f"A title\nfat;{header}\n" + ("1,5" + ";2,25" * n_points + "\n") * n_rows)
    return path


def test_long_rows_under_a_title_are_read(tmp_path):
    table = read_table(long_table(tmp_path / "long.csv", 20_000, 25), "fat", max_points=20_000)
    np.testing.assert_equal(table.X.to_numpy(), np.full((25, 20_000), 2.25))
    np.testing.assert_equal(table.grid[""], np.arange(20_000) + 0.5)
    assert table.lines == list(range(3, 28))


def test_long_curves_are_refused_from_the_header(tmp_path):
    path = long_table(tmp_path / "long.csv", 100_001, 100)
    cells = 100 * 100_001
    saved = tmp_path / "fat.infmf"
    assert peak_of_refusal(lambda: fit_table(path, "fat", saved), "20,000 points") < 8 * cells


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.floats(allow_infinity=False), min_size=1, max_size=5), st.sampled_from(",;"))
def test_numbers_survive_both_conventions(values, separator):
    cells = [repr(v).replace(".", "," if separator == ";" else ".") for v in values]
    reader = NumberReader(separator)
    for line in 2, 3:  # the second row takes the fast path
        np.testing.assert_equal(reader.row(cells, line, cells), values)
    reader.finish()


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.text("=+-@ \t\r\n,\"'0aé", max_size=6), min_size=2, max_size=4))
def test_written_text_is_kept_and_never_a_formula(cells):
    (written,) = csv.reader(io.StringIO(format_csv([cells]), newline=""))
    for cell, out in zip(cells, written, strict=True):
        assert out == cell or (out == "'" + cell and cell[0] in "=+-@ \t\r\n")
        if out.lstrip().startswith(tuple("=+-@")):
            assert float(out) == 0
