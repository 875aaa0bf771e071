import numpy as np
import pytest

import serigraph as sg
from serigraph.io import text

TS = """# A comment
@problemName Demo
@univariate false
@dimensions 2
@equalLength true
@seriesLength 3
@classLabel true A a banana
@data
1,2,3:4,5,6:A
1.5,?,-3e2:4,NaN,6:a
0,0,0:1,1,1:banana
"""
TS_VALUES = [[[1, 2, 3], [4, 5, 6]], [[1.5, np.nan, -300], [4, np.nan, 6]], [[0] * 3, [1] * 3]]
TSV = "1\t1.5\t2\t3\n-2\t4\tNaN\t6\n"


@pytest.fixture
def read(tmp_path):
    def read(content, name="data.ts", **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return sg.read(tmp_path / name, **options)

    return read


@pytest.mark.parametrize(
    "content",
    [
        TS,
        "\ufeff" + TS,
        TS.replace("\n", "\r\n"),
        TS.replace("\n", "\r"),
        TS.replace("\n", "  \n\n ").replace(",", " , ").replace(":", " : "),
        TS.replace("@classLabel true", "@CLASSLABEL\tTrue").replace("@data", "@Data"),
        TS.replace("A comment", "1990\u20131995").encode("cp1252"),
        TS.strip(),
    ],
)
def test_ts_as_people_save_it(read, content):
    X, y = read(content)
    np.testing.assert_array_equal(X, TS_VALUES)
    assert y.tolist() == ["A", "a", "banana"]


def test_ts_without_labels_and_with_unequal_lengths(read):
    X, y, metadata = read("@classLabel false\n@data\n1,2,3\n4,5\n", return_metadata=True)
    assert [case.tolist() for case in X] == [[[1, 2, 3]], [[4, 5]]]
    assert y is None
    assert set(metadata) == {"ids", "groups", "channel_names"}


def test_timestamps_order_the_points_and_align_the_channels(read):
    line = "(2020-01-01 00:02:00,3),(2020-01-01 00:01:00,?):(2020-01-01 00:02:00,5):x"
    X, _ = read(f"@timeStamps true\n@classLabel true x\n@data\n{line}\n(10,1),(9,2):(9,3),(10,4):x")
    np.testing.assert_array_equal(X, [[[np.nan, 3], [np.nan, 5]], [[2, 1], [3, 4]]])


@pytest.mark.parametrize(
    "content",
    [
        TSV,
        TSV.replace("\t", ","),
        TSV.replace("\t", ";"),
        TSV.replace("\n", "\t\r\n\t\t\t\r\n"),
        TSV.replace("NaN", ""),
        "  1.0000000e+00  1.5 2 3\n -2.0000000e+00  4 nan 6\n",
        '"1"\t"1.5"\t2\t3\n"-2"\t4\tNA\t6\n',
    ],
)
def test_ucr_tables_as_people_save_them(read, content):
    X, y = read(content, "data.tsv")
    np.testing.assert_array_equal(X, [[[1.5, 2, 3]], [[4, np.nan, 6]]])
    assert y.tolist() == ["1", "-2"]


def test_labels_are_kept_exactly(read):
    labels = ["nan", "what?", "007", "1.10", "1e5", "a b", "café", "=1+1"]
    assert read("".join(f"{label}\t1\t2\n" for label in labels), "a.tsv")[1].tolist() == labels
    assert read("@univariate true\n@classLabel true 1:2\n@data\n5,6:1:2")[1].tolist() == ["1:2"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.ts", "", "holds no cases"),
        ("a.ts", TS[: TS.index("1,2,3")], "holds no cases"),
        ("a.ts", TS[:60], "line 4: .*whole number"),
        ("a.ts", TS[: TS.index("@data")], "ends before its @data"),
        ("a.ts", TS[:-10], "line 11: the case has 1 channel"),
        ("a.ts", TS[:-3], "line 11: the label 'bana' is not among"),
        ("a.ts", TS.replace("1.5", "x"), "line 10: 'x' is not a number"),
        ("a.ts", TS.replace("1.5", "inf"), "line 10: 'inf' is not a finite"),
        ("a.ts", TS.replace("1.5", "1,5"), "line 10: the case has 4 time points, not 3"),
        ("a.ts", TS.replace("@problemName Demo", "@targetLabel true"), "line 2: @targetLabel"),
        ("a.ts", TS.encode("utf-16"), "UTF-16"),
        ("a.arff", "@relation x\n", "ARFF"),
        ("a.tsv", TSV[:-5], "line 2: the case has 2 values but those above have 3"),
        ("a.tsv", TSV.replace(".", ","), "line 1: '1,5' is not a number; use a decimal point"),
        ("a.tsv", "label\t0\t1\t2\t3\n1\t5\t6\t7\t8", "line 1: .*column names"),
        ("a.tsv", "é\t1\t2".encode("cp1252"), "line 1: .*not UTF-8"),
        ("a.tsv", TSV[:-2], "line 2: .*cut short"),
        ("a.tsv", "label\t0.1\t0.2\n1\t5\t6", "line 1: .*column names"),
        ("a.csv", "1,2,3", "not supported"),
    ],
)
def test_malformed_files_name_the_file_line_and_cause(read, name, content, message):
    with pytest.raises(ValueError, match=f"{name}.*{message}"):
        read(content, name)


def test_an_endless_line_is_refused(read, monkeypatch):
    monkeypatch.setattr(text, "MAX_LINE_CHARACTERS", 100)
    with pytest.raises(ValueError, match="at most 100 characters"):
        read("1\t" * 100, "a.tsv")


@pytest.mark.parametrize(
    "file",
    [
        "GunPoint_TRAIN.ts",
        "GunPoint_TRAIN.tsv",
        "GunPoint_TRAIN.txt",
        "BasicMotions_TRAIN.ts",
        "DodgerLoopDay_TRAIN.ts",
        "DodgerLoopDay_TRAIN.tsv",
        "PickupGestureWiimoteZ_TRAIN.ts",
        "PickupGestureWiimoteZ_TRAIN.tsv",
        "JapaneseVowels_TRAIN.ts",
    ],
)
def test_real_files_equal_the_archive(shared, archive, file):
    X, y = sg.read(shared / "formats" / file)
    expected, labels, _, _ = archive(file.partition("_")[0])
    assert y.tolist() == labels[: len(y)].tolist()
    for case, padded in zip(X, expected, strict=False):
        np.testing.assert_allclose(case, padded[:, : case.shape[1]], rtol=1e-5)
        assert np.isnan(padded[:, case.shape[1] :]).all()
