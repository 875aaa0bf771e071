import io

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot

import serigraph as sg
from estimators import NETWORKS
from samples import waves

matplotlib.use("agg")
LABELS = np.array(["$\\bad$", "b"])


def drawn(figure):
    """Render the figure, and return the panels that show something."""
    figure.savefig(io.BytesIO(), format="png")
    pyplot.close(figure)
    return [
        panel for panel in figure.axes if panel.has_data() and panel.get_label() != "<colorbar>"
    ]


def test_an_explanation_colours_the_series():
    X, y = waves(n_channels=2)
    frames = [pd.DataFrame(case.T[: 40 + i % 9], columns=["x", "y"]) for i, case in enumerate(X)]
    model = sg.SerigraphClassifier(random_state=0).fit(frames, LABELS[y])
    panels = drawn(sg.plot.explanation(model, frames, [0, 3]))
    assert [panel.get_ylabel() for panel in panels] == ["x", "x", "y", "y"]
    assert panels[0].get_title("left").startswith(f"case 0: {LABELS[0]}")
    line, contributions = panels[1].collections[0], model.explain(frames[3:4])[0][:, 0]
    np.testing.assert_allclose(np.array(line.get_segments())[:, 0, 1], X[3, 0, :42])
    assert np.corrcoef(line.get_array(), contributions[1:] + contributions[:-1])[0, 1] > 0.999
    with pytest.raises(ValueError, match="from 0 to 39"):
        sg.plot.explanation(model, frames, 40)


def test_area_graphs_and_word_graphs():
    X, y = waves()
    panels = drawn(sg.plot.area_graphs(X, LABELS[y], [2, 5], size=(9, 12)))
    expected = sg.AreaGraph(size=(9, 12)).fit_transform(X)[5, 0] / 255
    np.testing.assert_array_equal(panels[1].images[0].get_array(), expected)
    (panel,) = drawn(sg.plot.word_graph(sg.WordGraph().fit(X), X, 1))
    sfa = sg.SFA().fit(X)
    assert {text.get_text() for text in panel.texts} == set(sfa.to_strings(sfa.transform(X))[1, 0])


@pytest.mark.skipif(not NETWORKS, reason="torch is not installed")
def test_class_trends_and_training_curves():
    X, y = waves()
    model = NETWORKS["TSC-FF"](early_stopping=True).fit(X, LABELS[y])
    assert [panel.get_title() for panel in drawn(sg.plot.class_trends(model))] == list(LABELS)
    panels = drawn(sg.plot.training_curves(model))
    assert panels[0].lines[1].get_ydata().tolist() == model.history_["validation_loss"][:12]
