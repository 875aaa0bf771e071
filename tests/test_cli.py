import csv
import json
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from estimators import NAMES
from samples import waves
from serigraph.cli import main

LABELS = np.array(["=1+1", "-1", "a,b"])


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    X, y = waves(60, n_classes=3)
    for name, cases in [("train", X[:30]), ("test", X[30:]), ("short", X[:30, :, :45])]:
        rows = zip(LABELS[y], cases[:, 0].astype(str), strict=False)
        Path(f"{name}.tsv").write_text("".join("\t".join([a, *b]) + "\n" for a, b in rows))
    Path("unlabelled.ts").write_text("@classLabel false\n@data\n" + ",".join(["1"] * 50))

    def run(command):
        status = main(shlex.split(command))
        return status, *capsys.readouterr()

    return run


def test_demo_as_a_process():
    command = [Path(sys.executable).with_name("serigraph"), "demo", "--json"]
    assert json.loads(subprocess.check_output(command))["accuracy"] > 0.97


def test_evaluate(run):
    status, out, err = run(
        "evaluate train.tsv test.tsv --json --model SERIGRAPH --param n_views=64"
    )
    report = json.loads(out)
    assert (status, err, report["accuracy"]) == (0, "", 1)
    assert min(report["fit_seconds"], report["predict_seconds"]) > 0
    assert "accuracy         1.0000" in run("evaluate train.tsv test.tsv")[1]


@pytest.mark.parametrize("name", NAMES)
def test_every_model_fits_and_predicts_by_name(run, name):
    assert run(f"fit train.tsv -o model --model {name}")[0] == 0
    assert run("predict model train.tsv")[1] == "prediction\n" + '\'=1+1\n-1\n"a,b"\n' * 10


def test_fit_then_predict(run):
    assert run("fit train.tsv -o model")[0] == 0
    printed = run("predict model test.tsv")[1]
    assert printed == "prediction\n" + '\'=1+1\n-1\n"a,b"\n' * 10
    assert run("predict model test.tsv --proba -o out.csv") == (0, "", "")
    header, *rows = csv.reader(Path("out.csv").read_text().splitlines())
    assert header == ["prediction", "proba_-1", "proba_=1+1", "proba_a,b"]
    assert [row[0] for row in rows[:3]] == ["'=1+1", "-1", "a,b"]
    np.testing.assert_allclose(np.array(rows)[:, 1:].astype(float).sum(axis=1), 1)
    assert run("predict model unlabelled.ts")[1].count("\n") == 2
    assert run("predict model short.tsv --any-length")[0] == 0


def test_info(run):
    assert {"version", "isa", "cuda_built", "cuda_available"} <= set(
        json.loads(run("info --json")[1])
    )


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("evaluate train.tsv", "Missing argument"),
        ("evaluate train.tsv nowhere.tsv", "does not exist"),
        ("evaluate train.tsv unlabelled.ts", "unlabelled.ts has no labels"),
        ("evaluate train.tsv model", "model, line 1"),
        ("evaluate train.tsv test.tsv --model rocket", "no model named 'rocket'"),
        ("fit train.tsv -o model --param n_views=many", "n_views='many' is not allowed"),
        ("fit train.tsv -o model --param colour=1", "Invalid parameter 'colour'"),
        ("fit train.tsv -o model --param name=1", "Invalid parameter 'name'"),
        ("fit train.tsv -o model --param n_views", "KEY=VALUE"),
        ("fit train.tsv -o model --param n_views__x=1", "not an option"),
        ("fit train.tsv -o train.tsv", "is an input"),
        ("fit train.tsv -o nowhere/model", "folder does not exist"),
        ("predict train.tsv test.tsv", "not a model file"),
        ("fit train.tsv -o model --device cuda:99", "is not available"),
        ("predict model test.tsv --device tpu", "device='tpu' is not allowed"),
        ("predict model test.tsv --jobs 0", "n_jobs=0"),
        ("predict model short.tsv -o out.csv", "short.tsv: X has 45 time points"),
    ],
)
def test_a_mistake_gets_one_line_and_changes_no_file(run, command, message):
    run("fit train.tsv -o model")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    status, out, err = run(command)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert message in err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before
