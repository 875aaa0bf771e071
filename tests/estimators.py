"""The estimators that every shared test runs on."""

import serigraph as sg

CLASSIFIERS = {
    "serigraph": lambda **options: sg.SerigraphClassifier(**{"random_state": 0, **options}),
}

TRANSFORMERS = {
    "features": lambda **options: sg.SerigraphTransformer(**{"random_state": 0, **options}),
}

ESTIMATORS = CLASSIFIERS | TRANSFORMERS

# scikit-learn's own checks use series of a few points.
TINY = [
    sg.SerigraphClassifier(n_views=32),
    sg.SerigraphTransformer(n_views=4),
]


def output(estimator, X):
    """Each case's scores or features, as lists that compare exactly."""
    method = getattr(estimator, "decision_function", None) or estimator.transform
    result = method(X)
    result = result.toarray() if hasattr(result, "toarray") else result
    return [row.tolist() for row in result]
