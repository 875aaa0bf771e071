"""Summarises archive runs as the papers do."""

from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import gmean, wilcoxon

from bench.common import DATA

ALPHA = 0.05


def by_set(runs, sets):
    """Return a row for each model and set: means over the seeds.

    Only the sets that every model has finished are kept.
    """
    frame = pd.DataFrame(runs)
    frame = frame[frame["set"].isin(sets)] if sets else frame
    scores = {"accuracy": "mean", "log_loss": "mean", "n_classes": "first", "seed": "count"}
    table = frame.groupby(["set", "model"]).agg(scores | {"fit": "mean", "predict": "mean"})
    return table.assign(seconds=table["fit"] + table["predict"]).unstack().dropna()


def with_published(table, names):
    """Return the accuracies, with those that published.csv has for the named models."""
    accuracy = table["accuracy"]
    if not names:
        return accuracy
    published = pd.read_csv(DATA / "published.csv", index_col="name")[list(names)]
    return accuracy.join(published.add_suffix(" (published)")).dropna(axis=1)


def ranks(accuracy):
    return accuracy.round(4).rank(axis=1, ascending=False).mean().sort_values()


def p_values(accuracy):
    """Two-sided Wilcoxon signed-rank tests of each pair, before and after Holm's correction."""
    pairs = {}
    for a, b in combinations(accuracy, 2):
        differences = (accuracy[a] - accuracy[b]).round(4)
        pairs[a, b] = wilcoxon(differences).pvalue if differences.any() else 1.0
    order = sorted(pairs, key=pairs.get)
    holm = np.maximum.accumulate([pairs[pair] * (len(order) - i) for i, pair in enumerate(order)])
    return {pair: (pairs[pair], min(p, 1.0)) for pair, p in zip(order, holm, strict=True)}


def summarise(report, table, accuracy, baselines):
    """Speeds are relative to the fastest of the baselines on each set."""
    baselines = [name for name in baselines if name in table["seconds"]]
    n_classes = table["n_classes"].iloc[:, 0]
    for model, rank in ranks(accuracy).items():
        row = {
            "sets": len(accuracy),
            "accuracy": accuracy[model].mean(),
            "per_class_error": ((1 - accuracy[model]) / n_classes).mean(),
            "rank": rank,
        }
        if model in table["seconds"]:
            row["seeds"] = int(table["seed"][model].min())
            row["log_loss"] = table["log_loss"][model].mean()
            row |= {f"{part}_s": table[part][model].sum() for part in ("fit", "predict")}
            for part in ("seconds", "predict") if baselines else ():
                ours, theirs = table[part][model], table[part][baselines].min(axis=1)
                label = "speedup" if part == "seconds" else "predict_speedup"
                row[label] = theirs.sum() / ours.sum()
                row |= {
                    f"{label}_geometric": gmean(theirs / ours),
                    f"{label}_least": min(theirs / ours),
                }
        report.add(model, **row)
    for (a, b), (p, corrected) in p_values(accuracy).items():
        report.add(f"{a} against {b}", wilcoxon_p=float(p), holm_p=float(corrected))


def draw(table, accuracy, folder):
    from matplotlib.figure import Figure

    Path(folder).mkdir(parents=True, exist_ok=True)
    for name, paint, size in [
        ("accuracy-time", lambda panel: _accuracy_against_time(panel, table, accuracy), (7, 3.8)),
        ("critical-difference", lambda panel: _critical_difference(panel, accuracy), (8, 2.8)),
    ]:
        figure = Figure(size, layout="constrained")
        paint(figure.subplots())
        figure.savefig(Path(folder) / f"{name}.png", dpi=110)


def _accuracy_against_time(panel, table, accuracy):
    for model, mean in accuracy.mean().items():
        if model not in table["seconds"]:
            panel.axhline(mean, color="grey", ls="--", lw=1)
            panel.annotate(
                model,
                (0.99, mean),
                xycoords=("axes fraction", "data"),
                ha="right",
                va="bottom",
                color="grey",
            )
            continue
        point = table["seconds"][model].sum(), mean
        panel.scatter(*point, color="#c8102e" if model.startswith("serigraph") else "#1760a8")
        is_below = model.endswith("Cython")  # it lies beside aeon's
        panel.annotate(
            model, point, (0, -14 if is_below else 7), textcoords="offset points", ha="center"
        )
    panel.set(xscale="log", ylabel=f"mean accuracy on {len(accuracy)} sets")
    panel.set_xlabel("seconds to fit and predict them all")
    panel.margins(x=0.2, y=0.15)
    panel.spines[["top", "right"]].set_visible(False)


def _critical_difference(panel, accuracy):
    """A bar joins models of which no two differ, by Wilcoxon tests with Holm's correction."""
    mean = ranks(accuracy)
    models, half = list(mean.index), (len(mean) + 1) // 2
    differ = {frozenset(pair) for pair, (_, p) in p_values(accuracy).items() if p < ALPHA}
    low, high = np.floor(mean.min()) - 0.1, np.ceil(mean.max()) + 0.1
    for i, (model, rank) in enumerate(mean.items()):
        end, depth = (low, i) if i < half else (high, len(mean) - 1 - i)
        panel.plot([rank, rank, end], [0, -1.5 - depth, -1.5 - depth], color="black", lw=0.8)
        panel.text(
            end,
            -1.5 - depth,
            f" {model} {rank:.2f} ",
            ha="right" if i < half else "left",
            va="center",
        )
    reached, n_bars = 0, 0
    for first in range(len(models)):
        last = first
        while last + 1 < len(models) and not any(
            frozenset((model, models[last + 1])) in differ for model in models[first : last + 1]
        ):
            last += 1
        if last > max(first, reached):
            reached, n_bars = last, n_bars + 1
            panel.plot(mean.iloc[[first, last]], [-0.28 * n_bars] * 2, color="#c8102e", lw=4)
    panel.set(xlim=(low, high), ylim=(-1 - half, 0), yticks=[], title="mean rank by accuracy")
    panel.xaxis.tick_top()
    panel.spines[["left", "right", "bottom"]].set_visible(False)
