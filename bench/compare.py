"""Compares two result files, and flags what got worse."""

import json
from pathlib import Path

_COSTS = ("ns", "us", "ms", "s", "fit_s", "predict_s", "one_row_us", "peak_gb", "us_per_image")
_COSTS += ("ns_per_window", "log_loss")
_ACCURACY_SLACK = 0.002


def regressions(before_path, after_path, tolerance):
    before, after = (json.loads(Path(path).read_text()) for path in (before_path, after_path))
    for key, value in after["machine"].items():
        if before["machine"].get(key) != value:
            print(f"{key} differs: {before['machine'].get(key)} before, {value} after")
    earlier, n_worse = {row["name"]: row for row in before["rows"]}, 0
    for row in after["rows"]:
        old = earlier.get(row["name"], {})
        for key in (key for key in (*_COSTS, "accuracy") if key in row and key in old):
            is_worse = row[key] > old[key] * (1 + tolerance)
            if key == "accuracy":
                is_worse = row[key] < old[key] - _ACCURACY_SLACK
            n_worse += is_worse
            print(
                f"{row['name']:44} {key:10} {old[key]:10.4g} {row[key]:10.4g}", "WORSE" * is_worse
            )
    return n_worse
