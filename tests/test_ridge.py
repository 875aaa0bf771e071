import numpy as np
import pytest
from scipy.sparse import csr_matrix
from sklearn.base import clone
from sklearn.linear_model import Ridge, RidgeClassifierCV
from sklearn.metrics import log_loss

import serigraph as sg
from samples import as_series, walks
from serigraph._labels import Labels
from serigraph._runtime import Runtime
from serigraph.heads import iterative, ridge
from serigraph.heads.calibration import fit_temperature, probabilities
from serigraph.heads.iterative import solve_iterative
from serigraph.heads.metrics import Evened, Metric, Whitened
from serigraph.heads.mixing import Mixing
from serigraph.heads.ridge import RidgeGrid, RidgeHead
from serigraph.heads.solvers import Problem, solve_dual, solve_primal
from serigraph.heads.sweeps import LocalSweeper, sweep_blocks


def make_data(rng, n_cases, n_features, n_classes=3):
    y = rng.integers(n_classes, size=n_cases)
    X = (
        rng.standard_normal((n_cases, n_features))
        + 0.4 * rng.normal(size=(n_classes, n_features))[y]
    )
    return (X + 3).astype(np.float32), y


class Columns:
    """Features that are already known. Their `series` is the numbers of the cases."""

    sweep = sweep_blocks

    def __init__(self, *blocks):
        self.blocks = blocks

    def rows(self, cases, _):
        return [block[cases] for block in self.blocks]


def fit_head(blocks, y, grid, rng):
    labels = Labels.of(y, len(y))
    return RidgeHead.fit(Columns(*blocks), np.arange(len(y)), labels, grid, rng, Runtime())


@pytest.mark.parametrize("form", [np.array, csr_matrix])
@pytest.mark.parametrize("class_weight", [None, {0: 5, 1: 1, 2: 0.5}, {0: 0}])
@pytest.mark.parametrize(
    ("solver", "tolerance"), [(solve_dual, 2e-3), (solve_primal, 2e-3), (solve_iterative, 0.05)]
)
def test_solvers_agree_with_scikit_learn(rng, solver, tolerance, class_weight, form, monkeypatch):
    monkeypatch.setattr(iterative, "_JOINING_PASSES", 1000)
    monkeypatch.setattr(iterative, "_MIN_GAIN", 100)  # so it never stops short of the solution
    X, y = make_data(rng, 120, 30)
    X[:, 20:] *= rng.random((120, 10)) < 0.05
    labels, probe = Labels.of(y, 120, class_weight), np.arange(0, 120, 15)
    shift, scales = X[:40].mean(axis=0), [2.0, 0.5]
    data = Columns(X[:, :10], form(X[:, 10:])), np.arange(120), labels
    sweeper = LocalSweeper(*data, Runtime())
    problem = Problem(
        *data, [shift[:10], shift[10:]], scales, 7.0, probe, Runtime(), sweeper, [Metric(X)] * 2
    )
    solution = solver(problem)

    scaled = X.astype(float) * np.repeat(np.sqrt(scales), [10, 20])

    def expected(left_out):
        weights = labels.weights.copy()
        weights[left_out] = 0
        return Ridge(7.0).fit(scaled, labels.signs(), weights).predict(scaled)

    scores = (X - shift) @ np.hstack(solution.weights).T + solution.intercepts
    np.testing.assert_allclose(scores, expected([]), atol=tolerance)
    if solver is solve_iterative:
        # The scores are those of the pass that suited the probe best, which never saw it.
        errors = [
            np.square(s - labels.signs()[probe]).sum(axis=1) @ labels.weights[probe]
            for s in (expected([])[probe], solution.held_out, expected(probe)[probe])
        ]
        assert errors[0] < errors[1] < 1.05 * errors[2]
    else:
        np.testing.assert_allclose(solution.held_out, [expected(i)[i] for i in probe], atol=5e-3)


@pytest.mark.parametrize("shape", [(60, 200), (300, 40)])
def test_the_penalty_is_scikit_learns_choice(rng, shape):
    X, y = make_data(rng, *shape)
    penalties = tuple(np.logspace(-1, 5, 10))
    head = fit_head([X], y, RidgeGrid(penalties), rng)
    theirs = RidgeClassifierCV(alphas=penalties).fit(X.astype(float), y)
    assert head.penalty == pytest.approx(theirs.alpha_)
    scores = X @ head.weights[0].T + head.intercepts
    np.testing.assert_allclose(scores, theirs.decision_function(X), atol=2e-3)


def test_leave_one_out_weighs_a_block_by_its_use(rng):
    useful, y = make_data(rng, 150, 60)
    noise = 100 * rng.standard_normal((150, 60), np.float32)
    grid = RidgeGrid((0.01, 0.1, 1.0), ((1.0,), (0.0, 0.1, 1.0)))
    assert fit_head([noise, useful], y, grid, rng).block_weights[1] > 0
    assert fit_head([useful, noise], y, grid, rng).block_weights[1] == 0


@pytest.mark.parametrize(
    ("shape", "solver"),
    [((1200, 50), "solve_primal"), ((1100, 1200), "solve_dual"), ((1300, 1400), "solve_iterative")],
)
def test_the_solver_suits_the_size(monkeypatch, rng, shape, solver):
    calls, real = [], getattr(ridge, solver)
    monkeypatch.setattr(ridge, "_MAX_DUAL_CASES", 1200)
    monkeypatch.setattr(ridge, solver, lambda problem: calls.append(1) or real(problem))
    X, y = make_data(rng, *shape)
    head = fit_head([X], y, RidgeGrid((10.0, 1000.0), max_exact_cases=1000), rng)
    assert calls
    assert ((X @ head.weights[0].T + head.intercepts).argmax(axis=1) == y).mean() > 0.9


@pytest.mark.parametrize("limit", [10_000, 0], ids=["exact", "iterative"])
def test_metrics_only_change_the_penalty(monkeypatch, rng, limit):
    # With next to no penalty, every metric gives least squares.
    for module, name, value in [
        *((ridge, name, limit) for name in ("_MAX_DUAL_CASES", "_MAX_PRIMAL_FEATURES")),
        (iterative, "_JOINING_PASSES", 1000),
    ]:
        monkeypatch.setattr(module, name, value)
    X, y = make_data(rng, 1600, 20)
    X *= rng.uniform(0.2, 3, 20).astype(np.float32)
    head = fit_head([X[:, :8], X[:, 8:]], y, RidgeGrid((1e-2,), metrics=(Evened, Whitened)), rng)
    expected = Ridge(1e-4).fit(X.astype(float), Labels.of(y, 1600).signs()).predict(X)
    np.testing.assert_allclose(X @ np.hstack(head.weights).T + head.intercepts, expected, atol=0.01)
    np.testing.assert_allclose(np.concatenate(head.shifts), X.mean(axis=0), atol=0.3)


@pytest.mark.parametrize("n_cases", [40, 1600])
def test_duplicate_rows_and_columns_with_a_tiny_penalty(rng, n_cases):
    X, y = make_data(rng, 4, 20)
    X, y = np.tile(np.c_[X, X, np.ones(4, np.float32)], (n_cases // 4, 1)), np.arange(n_cases) % 2
    head = fit_head([X], y, RidgeGrid((1e-9, 1e-6, 1e-3, 1.0)), rng)
    np.testing.assert_array_equal((X @ head.weights[0].T + head.intercepts)[:, 0] > 0, y)


def test_the_temperature_of_calibrated_scores_is_recovered(rng):
    scores = rng.standard_normal((5000, 4))
    y = (scores / 0.5 + rng.gumbel(size=scores.shape)).argmax(axis=1)
    temperature = fit_temperature(scores, Labels.of(y, 5000), 0.2)
    assert temperature == pytest.approx(0.5, rel=0.07)
    assert log_loss(y, probabilities(scores, temperature)) < log_loss(y, probabilities(scores, 0.2))


def test_too_few_cases_get_the_default_temperature(rng):
    assert fit_temperature(rng.standard_normal((9, 9)), Labels.of(np.arange(9), 9), 0.2) == 0.2


@pytest.mark.parametrize("n_scores", [1, 3, 7, 11])
@pytest.mark.parametrize("model", [sg.SerigraphTransformer(n_views=3), sg.BagOfWords()])
def test_a_sweep_equals_plain_products(runtime, rng, model, n_scores):
    cases = walks(rng, rng.integers(20, 40, 150), 2)
    fitted = clone(model).fit(cases)
    features = getattr(fitted, "features_", None) or fitted.bag_
    blocks = features.rows(as_series(cases), runtime)
    weights = [rng.standard_normal((n_scores, b.shape[1]), np.float32) for b in blocks]
    offsets, case_weights = rng.random((150, n_scores), np.float32), rng.random(150, np.float32)
    gradients, errors = features.sweep(as_series(cases), weights, offsets, case_weights, runtime)
    expected = offsets + sum(b @ w.T.astype(float) for b, w in zip(blocks, weights, strict=True))
    np.testing.assert_allclose(errors, expected, atol=1e-4)
    for block, gradient in zip(blocks, gradients, strict=True):
        np.testing.assert_allclose(
            gradient.T, block.T @ (expected * case_weights[:, None]), atol=2e-3
        )


def ordered_classes(rng, n_cases):
    y = np.arange(n_cases) % 3
    return (3 * y[:, None] + rng.standard_normal((n_cases, 2))).astype(np.float32), y


@pytest.mark.parametrize("n_cases", [300, 1800], ids=["tuned on all", "tuned on a sample"])
def test_mixing_unmasks_a_class_between_two_others(rng, n_cases):
    (X, y), (X_test, y_test) = ordered_classes(rng, n_cases), ordered_classes(rng, 3000)

    def accuracy(mixes):
        head = fit_head([X], y, RidgeGrid((1.0,), mixes_classes=mixes), rng)
        return np.mean((X_test @ head.weights[0].T + head.intercepts).argmax(axis=1) == y_test)

    assert accuracy(False) < 0.8
    assert accuracy(True) > 0.93


def test_mixing_leaves_the_classes_that_it_cannot_test(rng):
    y = np.r_[np.arange(90) % 4, 4]
    scores = rng.standard_normal((91, 6)) + np.eye(6)[y]
    labels = Labels(np.arange(6), y, np.where(y == 3, 0.0, 1.0))
    mixing = Mixing.fit(scores, labels, 0.5)
    mixed = scores @ mixing.matrix.T + mixing.offsets
    np.testing.assert_array_equal(mixed[:, 3:], scores[:, 3:])
    assert not np.allclose(mixed[:, :3], scores[:, :3], atol=0.01)
    # Nor do the others gain on them as a group.
    np.testing.assert_allclose(mixed[:, :3].sum(axis=1), scores[:, :3].sum(axis=1), atol=1e-9)


@pytest.mark.parametrize("shape", [(3, 2), (3, 5), (20, 2)], ids=str)
def test_mixing_does_not_learn_the_bias_of_leaving_a_case_out(rng, shape):
    y = np.arange(shape[0]).repeat(shape[1])
    for _ in range(5):
        X = rng.standard_normal((len(y), 40))
        assert sg.SerigraphClassifier(n_views=32, random_state=0).fit(X, y).score(X, y) > 0.8
