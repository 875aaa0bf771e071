"""The default settings on untidy training data: repeats, windows, rare classes and noise."""

from contextlib import contextmanager
from dataclasses import replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from sklearn.metrics import log_loss

import serigraph as sg
from bench.common import data_sets, load
from serigraph.classifiers import default

REPEATED_SETS = (
    *("Handwriting", "Computers", "Earthquakes", "Herring", "DistalPhalanxTW", "OSULeaf"),
    *("CricketX", "Lightning2", "ToeSegmentation2", "BeetleFly", "BirdChicken", "Epilepsy"),
    *("RacketSports", "Libras", "NATOPS", "FiftyWords", "Fish", "Car", "ArrowHead", "ECG200"),
)
# Each set, and the length of its windows.
WINDOWED_SETS = {
    "SelfRegulationSCP2": 256,
    "Computers": 180,
    "Earthquakes": 128,
    "EOGHorizontalSignal": 312,
    "Lightning2": 160,
    "FordB": 128,
    "noise": 128,
}
PADDED_SETS = (
    *("GunPoint", "CBF", "TwoPatterns", "ECG200", "RacketSports", "Epilepsy", "Libras", "ERing"),
)
NETWORKS = ("TSC-FF", "LSTM-A", "CNN-A", "GCN", "LSTM-attention-cnn2", "LSTM-CNN", "transformer")


def measure(X, y, X_test, y_test, seed, name="serigraph", **options):
    """Return a model's accuracy, log loss and mean confidence."""
    model = sg.make_classifier(name, random_state=seed, **options).fit(X, y)
    is_known = np.isin(y_test, model.classes_)
    proba = model.predict_proba(X_test)
    accuracy = np.mean(model.classes_[proba.argmax(axis=1)] == y_test)
    loss = log_loss(y_test[is_known], proba[is_known], labels=model.classes_)
    return np.array([accuracy, loss, proba.max(axis=1).mean()])


def subset(X, y, size, rng):
    cases = rng.permutation(len(y))[:size]
    return X[cases], y[cases]


def noise(n_cases, length, rng):
    return rng.standard_normal((n_cases, 1, length)), np.arange(n_cases) % 2


def repeats(report, seeds):
    """Every case twice: exactly, or with noise of 1% of the deviation on the copy."""
    results = []
    for name in REPEATED_SETS:
        X, y, *test = load(name)
        for seed in seeds:
            jitter = np.random.default_rng(seed).normal(0, 0.01 * X.std(), X.shape).astype(X.dtype)
            trainings = (X, y), (np.r_[X, X], np.r_[y, y]), (np.r_[X, X + jitter], np.r_[y, y])
            results.append([measure(*training, *test, seed) for training in trainings])
    kinds = "plain", "every case twice", "every case twice, with 1% noise"
    for kind, (accuracy, loss, _) in zip(kinds, np.mean(results, axis=0), strict=True):
        report.add(f"repeats: {kind}", accuracy=accuracy, log_loss=loss)


def cut(X, y, window, step):
    pieces = sliding_window_view(X, window, axis=2)[:, :, ::step].swapaxes(1, 2)
    return pieces.reshape(-1, *pieces.shape[2:]), y.repeat(pieces.shape[1])


def windows(report, seeds):
    """80 cases cut into overlapping windows, shuffled, and tested on the windows of others."""
    for name, window in WINDOWED_SETS.items():
        for overlap in (0.5, 0.75):
            results = []
            for seed in seeds:
                rng = np.random.default_rng(seed)
                data = [*noise(80, 512, rng), *noise(200, 512, rng)] if name == "noise" else None
                X, y, X_test, y_test = data or load(name)
                training = cut(*subset(X, y, 80, rng), window, round(window * (1 - overlap)))
                test = cut(X_test, y_test, window, window)
                results.append(measure(*subset(*training, None, rng), *test, seed))
            accuracy, _, confidence = np.mean(results, axis=0)
            label = f"windows: {name}, {overlap:.0%}"
            report.add(label, accuracy=accuracy, excess_confidence=confidence - accuracy)


@contextmanager
def without_slices():
    grid = default._GRID
    default._GRID = replace(grid, block_weights=(*grid.block_weights[:2], (0.0,)))
    try:
        yield
    finally:
        default._GRID = grid


def subsets(report, seeds, presets=("fast", "accurate")):
    """What the slices add to the accuracy on 60, 120 and 200 cases, tested on up to 1,000."""
    for preset in presets:
        gains = {}
        for name in data_sets("univariate"):
            X, y, *test = load(name)
            test = subset(*test, 1000, np.random.default_rng(0))
            for size in (size for size in (60, 120, 200) if size <= len(y)):
                for seed in seeds:
                    arguments = *subset(X, y, size, np.random.default_rng(seed)), *test, seed
                    gain = measure(*arguments, preset=preset)[0]
                    with without_slices():
                        gain -= measure(*arguments, preset=preset)[0]
                    gains.setdefault(f"{name}/{size}", []).append(gain)
        means = {key: np.mean(values) for key, values in gains.items()}
        worst = min(means, key=means.get)
        report.add(
            f"subsets: {preset}",
            mean_gain=np.mean(list(means.values())),
            least_gain=means[worst],
            on=worst,
            least_of_one_seed=np.min(list(gains.values())),
        )
        for name in ("ChlorineConcentration", "EthanolLevel"):
            own = {f"gain_{size}": means[f"{name}/{size}"] for size in (60, 120, 200)}
            report.add(f"subsets: {preset}, {name}", **own)


def rare_classes(report, seeds):
    """Ten cases of one class among thousands. The sets' larger test splits are trained on."""
    for name, n_common, class_weight in [("Wafer", 5000, None), ("TwoPatterns", 3000, "balanced")]:
        X_test, y_test, X, y = load(name)
        classes, counts = np.unique(y, return_counts=True)
        y, y_test = y == classes[counts.argmin()], y_test == classes[counts.argmin()]
        results = []
        for seed in seeds:
            rng = np.random.default_rng(seed)
            parts = subset(X[y], y[y], 10, rng), subset(X[~y], y[~y], n_common, rng)
            model = sg.SerigraphClassifier(class_weight=class_weight, random_state=seed)
            found = model.fit(*map(np.concatenate, zip(*parts, strict=True))).predict(X_test)
            results.append([found[y_test].mean(), found[~y_test].mean()])
        recall, false_alarms = np.mean(results, axis=0)
        report.add(f"rare: {name}, 10 to {n_common}", recall=recall, false_alarms=false_alarms)


def many_classes(report, seeds):
    """Each class is a random walk, and its cases add noise to it."""
    for n_classes, n_each in [(1000, 3), (750, 2), (751, 2)]:
        results = []
        for seed in seeds:
            rng = np.random.default_rng(seed)
            shapes = rng.standard_normal((n_classes, 64)).cumsum(axis=1)
            y = np.arange(n_classes * (n_each + 1)) % n_classes
            X = shapes[y] + rng.normal(0, 0.7, (len(y), 64))
            test = X[:n_classes], y[:n_classes]
            results.append(measure(X[n_classes:], y[n_classes:], *test, seed))
        accuracy, _, confidence = np.mean(results, axis=0)
        report.add(f"classes: {n_classes} of {n_each}", accuracy=accuracy, confidence=confidence)


def channels(report, seeds):
    """50 channels of white noise beside the real ones, on up to 300 training cases."""
    results = []
    for name in PADDED_SETS:
        X_all, y_all, X_test, y_test = load(name)
        for seed in seeds:
            rng = np.random.default_rng(seed)
            (X, y), test = subset(X_all, y_all, 300, rng), subset(X_test, y_test, 1000, rng)
            noisy, noisy_test = (
                np.hstack([rng.standard_normal((len(a), 50, a.shape[2]), np.float32), a])
                for a in (X, test[0])
            )
            model = sg.SerigraphClassifier(random_state=seed).fit(noisy, y)
            importances = model.channel_importances_
            is_ranked = importances[50:].min() > importances[:50].max()
            results.append(
                [measure(X, y, *test, seed)[0], model.score(noisy_test, test[1]), is_ranked]
            )
    clean, accuracy, ranked = np.mean(results, axis=0)
    report.add("channels: 50 of noise", accuracy=accuracy, clean=clean, ranked_first=ranked)


def networks(report, seeds):
    """Each network on 60 cases of noise."""
    for name in NETWORKS:
        confidences = []
        for seed in seeds:
            rng = np.random.default_rng(seed)
            confidences.append(measure(*noise(60, 100, rng), *noise(300, 100, rng), seed, name)[2])
        report.add(f"noise: {name}", confidence=np.mean(confidences), most=max(confidences))


KINDS = {
    kind.__name__.replace("_", "-"): kind
    for kind in (repeats, windows, subsets, rare_classes, many_classes, channels, networks)
}
