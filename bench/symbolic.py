"""The symbolic paper's transformers and classifiers beside their peers."""

from functools import partial

import networkx as nx
import numpy as np

import serigraph as sg
from bench import peers
from bench.common import data_sets, fit_and_predict, load

PAPER_MODELS = (
    "SBMR-ridge-cv-W0-trend-D6-UG-chi",
    "SBMR-ridge-cv-W15-trend-D6-BG-chi",
    "SCALE-BOSS-GRAPH",
)


def words(report, name):
    X, y, _, _ = load(name)
    n_windows = len(X) * (X.shape[2] - 23)
    pyts = peers.PytsWords()
    pyts(X[:, 0], fit=True)
    ours = partial(sg.SFA().fit(X).transform, X)
    report.compare(f"SFA, {name}", "ns_per_window", 1e9 / n_windows, ours, partial(pyts, X[:, 0]))
    for bigrams in (False, True):
        ours = partial(sg.BagOfWords(bigrams=bigrams).fit(X).transform, X)
        # The faster of its dense and sparse outputs is the one to beat.
        fitted = (peers.sfa_fast(X, y, sparse, bigrams) for sparse in (True, False))
        theirs = [partial(peer.transform, X) for peer in fitted]
        label = f"BagOfWords{', bigrams' * bigrams}, {name}"
        report.compare(label, "ns_per_window", 1e9 / n_windows, ours, *theirs)


def graph_kernel(report):
    batch = sg.WordGraph().fit_transform(load("FordA")[0][:1000])
    rng = np.random.default_rng(0)
    small = [nx.gnm_random_graph(20, 30, seed=seed) for seed in range(200)]
    small = [
        [nx.to_dict_of_lists(g), dict(enumerate(rng.integers(7, size=20).tolist()))] for g in small
    ]
    for label, mine, theirs in [
        ("1,000 word graphs", batch, batch.to_grakel()),
        ("200 small graphs", small, small),
    ]:
        ours = partial(sg.WeisfeilerLehman().fit_transform, mine)
        peer = partial(peers.grakel_kernel().fit_transform, theirs)
        np.testing.assert_array_equal(ours(), peer())
        report.compare(f"WeisfeilerLehman, {label}", "ms", 1e3, ours, peer)


def classifiers(report, models, sets):
    for model in models or PAPER_MODELS:
        ours = sg.make_classifier(model, random_state=0, verbose=False)
        theirs = peers.ScaleBossGraph() if model == "SCALE-BOSS-GRAPH" else peers.Sbmr(ours)
        totals = np.zeros(2)
        for contestant in (ours, theirs):
            fit_and_predict(contestant, *load("GunPoint"))
        for name in data_sets(sets):
            us, them = (fit_and_predict(contestant, *load(name)) for contestant in (ours, theirs))
            seconds = [run["fit"] + run["predict"] for run in (us, them)]
            totals += seconds
            accuracy = {"accuracy": us["accuracy"], "peer_accuracy": them["accuracy"]}
            report.add(f"{model}, {name}", **accuracy, s=seconds[0], peer_s=seconds[1])
        report.add(model, s=totals[0], peer_s=totals[1], speedup=totals[1] / totals[0])
