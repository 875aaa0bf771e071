"""The symbolic paper's pipelines, built from pyts, scikit-learn and GraKeL."""

from itertools import product

import numpy as np
from aeon.transformations.collection.dictionary_based import SFAFast
from grakel.kernels import VertexHistogram, WeisfeilerLehman
from numpy.lib.stride_tricks import sliding_window_view
from pyts.approximation import SymbolicFourierApproximation
from pyts.classification import BOSSVS
from scipy.sparse import hstack
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.feature_selection import chi2
from sklearn.linear_model import RidgeClassifierCV
from sklearn.svm import SVC

from bench.common import CORES


class PytsWords:
    """Symbols of each window of univariate series, as small integers."""

    def __init__(self, window=24, step=1, binning="quantile"):
        self.window, self.step = window, step
        self.sfa = SymbolicFourierApproximation(4, 4, binning, alphabet="ordinal")

    def __call__(self, X, fit=False):
        windows = sliding_window_view(X, self.window, axis=-1)[:, :: self.step]
        flat = windows.reshape(-1, self.window)
        symbols = self.sfa.fit_transform(flat) if fit else self.sfa.transform(flat)
        return symbols.reshape(len(X), -1, 4)


def sfa_fast(X, y, sparse, bigrams=False):
    """aeon's bag of words, fitted."""
    peer = SFAFast(
        word_length=4, window_size=24, bigrams=bigrams, return_sparse=sparse, n_jobs=CORES
    )
    peer.fit_transform(X, y)  # its `fit` alone builds no vocabulary
    return peer


def documents(symbols):
    """Spell each series as one string, without a Python loop over its words."""
    letters = np.pad(symbols + ord("a"), ((0, 0), (0, 0), (0, 1)), constant_values=ord(" "))
    return [row.tobytes().decode() for row in letters.astype(np.uint8)]


class Sbmr:
    """The configuration of one of our classifiers, for univariate series."""

    def __init__(self, like):
        self.like = like
        self.views = [
            (
                order,
                dilation,
                PytsWords(window, like.window_step, like.binning),
                TfidfVectorizer(
                    ngram_range=(1, 1 + like.bigrams),
                    tokenizer=str.split,
                    token_pattern=None,
                    lowercase=False,
                    sublinear_tf=True,
                    use_idf=False,
                    norm=None,
                ),
            )
            for order, window, dilation in product((0, 1), like.window_sizes, like.dilations)
        ]

    def features(self, X, fit):
        parts = []
        for order, dilation, words, counter in self.views:
            x = np.pad(np.diff(X[:, 0] - self.mean, order), ((0, 0), (self.like.padding,) * 2))
            texts = documents(words(np.hstack([x[:, r::dilation] for r in range(dilation)]), fit))
            parts.append(counter.fit_transform(texts) if fit else counter.transform(texts))
        return hstack(parts, format="csr")

    def fit(self, X, y):
        self.mean = X.mean()
        features = self.features(X, True)
        self.kept = chi2(features, y)[0] > self.like.chi2_threshold
        self.ridge = RidgeClassifierCV(alphas=np.logspace(-1, 5, 10)).fit(features[:, self.kept], y)
        return self

    def predict(self, X):
        return self.ridge.predict(self.features(X, False)[:, self.kept])


class Boss:
    """pyts's BOSS-VS, for both cosine heads, or aeon's words under scikit-learn's forest."""

    def __init__(self, name):
        self.is_forest = name == "BOSS-RF"

    def fit(self, X, y):
        if self.is_forest:
            self.words, head = sfa_fast(X, y, sparse=False), RandomForestClassifier(n_jobs=CORES)
        else:
            head = BOSSVS(window_size=24)
        self.head = head.fit(self.features(X), y)

    def features(self, X):
        return self.words.transform(X) if self.is_forest else X[:, 0]

    def predict(self, X):
        return self.head.predict(self.features(X))


def grakel_kernel(**options):
    # Its n_jobs runs Python code in threads, which is no faster.
    return WeisfeilerLehman(n_iter=2, base_graph_kernel=VertexHistogram, **options)


class ScaleBossGraph:
    def graphs(self, X, fit):
        words = self.words(X[:, 0], fit) @ 4 ** np.arange(4)
        n = words.shape[1]
        path = {v: {u: 1.0 for u in (v - 1, v + 1) if 0 <= u < n} for v in range(n)}
        return [[path, dict(enumerate(row))] for row in words.tolist()]

    def fit(self, X, y):
        self.words, self.kernel = PytsWords(), grakel_kernel(normalize=True)
        matrix = self.kernel.fit_transform(self.graphs(X, True))
        self.svc = SVC(C=3.5, kernel="precomputed").fit(matrix, y)
        return self

    def predict(self, X):
        return self.svc.predict(self.kernel.transform(self.graphs(X, False)))
