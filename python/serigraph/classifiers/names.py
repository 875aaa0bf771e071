"""Classifiers by name, for the command line and the benchmarks."""

from typing import Any

from serigraph._base import SeriesClassifier
from serigraph.classifiers.default import SerigraphClassifier


def make_classifier(name: str, /, **params: Any) -> SeriesClassifier:
    """Build an unfitted classifier from its name, in any letter case; `params` override it."""
    if name.lower() != "serigraph":
        raise ValueError(f"there is no model named {name!r}; use serigraph")
    return SerigraphClassifier().set_params(**params)
