"""The benchmarks' bookkeeping. Nothing here judges a time."""

import json
import sys
from pathlib import Path

import numpy as np
import pytest

from samples import waves

sys.path.append(str(Path(__file__).parents[1]))
from bench import archive, compare, statistics
from bench.common import Report, data_sets


def test_an_archive_run_resumes_and_is_summarised(tmp_path):
    for seed in range(2):
        X, y = waves(60, noise=2, seed=seed)
        np.savez(
            tmp_path / f"set{seed}", X_train=X[:30], y_train=y[:30], X_test=X[30:], y_test=y[30:]
        )
    path, sets = tmp_path / "runs.jsonl", data_sets(str(tmp_path))
    archive.run(["serigraph"], sets, 1, path)
    first = path.read_text()
    path.write_text(first + '{"model": "cut sho')
    archive.run(["serigraph", "BOSS-VS"], sets, 1, path)
    runs = archive.read_runs(path)
    assert (path.read_text().startswith(first), len(runs)) == (True, 4)

    report, table = Report(), statistics.by_set(runs, None)
    statistics.summarise(report, table, table["accuracy"], ["BOSS-VS"])
    statistics.draw(table, table["accuracy"], tmp_path)
    row = next(row for row in report.rows if row["name"] == "serigraph")
    assert row["accuracy"] == pytest.approx(np.mean([run["accuracy"] for run in runs[:2]]))
    assert row["per_class_error"] == pytest.approx((1 - row["accuracy"]) / 2)
    assert len(list(tmp_path.glob("*.png"))) == 2


def test_regressions_are_flagged(tmp_path):
    for name, ns, accuracy in [("a", 1.0, 0.9), ("b", 1.1, 0.9), ("c", 1.3, 0.8)]:
        rows = [{"name": "kernel", "ns": ns, "accuracy": accuracy}]
        (tmp_path / name).write_text(json.dumps({"machine": {}, "rows": rows}))
    assert [compare.regressions(tmp_path / "a", tmp_path / other, 0.15) for other in "bc"] == [0, 2]
