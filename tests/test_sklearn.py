import numpy as np
import pytest
from sklearn.linear_model import RidgeClassifierCV
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import serigraph as sg
from estimators import TINY
from samples import waves


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@parametrize_with_checks(TINY)
def test_estimator_checks(estimator, check):
    check(estimator)


def test_a_pipeline_cross_validates_ragged_input():
    X, y = waves(n_channels=2)
    ragged = [case[:, : 30 + i % 20] for i, case in enumerate(X)]
    pipeline = make_pipeline(sg.SerigraphTransformer(random_state=0), RidgeClassifierCV())
    assert cross_val_score(pipeline, ragged, y, cv=2).min() > 0.9


def test_features_have_distinct_names_and_fill_out():
    X, _ = waves()
    transformer = sg.SerigraphTransformer(n_views=4, random_state=0).fit(X)
    names = transformer.get_feature_names_out()
    out = np.empty((40, len(set(names))), np.float32)
    assert transformer.transform(X, out=out) is out
    with pytest.raises(ValueError, match=r"float32 array of shape \(40, "):
        transformer.transform(X, out=out[1:])
    frame = transformer.set_output(transform="pandas").transform(X)
    assert list(frame.columns) == list(names)
    np.testing.assert_array_equal(frame, out)
