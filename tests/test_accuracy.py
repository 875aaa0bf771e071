"""Floors, well below the measured accuracy, on real data of each kind."""

import pytest

import serigraph as sg


@pytest.mark.parametrize(
    ("name", "floor"),
    [
        ("GunPoint", 0.98),
        ("Adiac", 0.80),
        ("PhalangesOutlinesCorrect", 0.80),
        ("Libras", 0.91),
        ("GesturePebbleZ1", 0.93),
        ("JapaneseVowels", 0.97),
        ("DodgerLoopWeekend", 0.96),
        ("Fungi", 0.97),
    ],
)
def test_the_default_classifier(archive, name, floor):
    X_train, y_train, X_test, y_test = archive(name)
    assert (
        sg.SerigraphClassifier(random_state=0).fit(X_train, y_train).score(X_test, y_test) > floor
    )
