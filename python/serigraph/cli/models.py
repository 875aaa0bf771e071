"""Builds, loads and fits models for the commands. Heavy imports wait until a command runs."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import serigraph as sg


def build(name: str, params: dict[str, Any], seed: int, **running: Any) -> Any:
    return configure(sg.make_classifier(name), params, seed, **running)


def configure(model: Any, params: dict[str, Any], seed: int, **running: Any) -> Any:
    if "layout" in params:
        raise ValueError("the layout is a property of the file; pass --layout")
    for name, default in model.get_params().items():
        if isinstance(default, tuple) and isinstance(params.get(name), int | float):
            params = params | {name: (params[name],)}
    seeded = {"random_state": seed} if "random_state" in model.get_params() else {}
    _set_running(model, **running).set_params(**{**seeded, **params})
    model._begin_fit(None)  # a bad option or an absent GPU is reported before any file is read
    return model


def load(path: str, method: str, **running: Any) -> Any:
    model = sg.load(path)
    if not hasattr(model, method) or not hasattr(model, "input_"):
        raise ValueError(f"{path} holds a {type(model).__name__}, which cannot {method} series")
    model.device = type(model)().device
    _set_running(model, **running)._begin_fit(None)
    return model


def _set_running(model: Any, device: str | None, any_length: bool, jobs: int) -> Any:
    # Files say which axis is which.
    return model.set_params(
        device=device or model.device,
        any_length=any_length or model.any_length,
        n_jobs=jobs,
        layout="channels_first",
        verbose="auto",
    )


def for_split(reading: Any, split: str) -> Any:
    """Say which half of a .npz file with both is meant, unless the user has.

    Only training cases have weights.
    """
    return replace(reading, split=reading.split or split, skips_weights=split != "train")


def read_labelled(path: str, reading: Any, split: str) -> Any:
    from serigraph.io.reading import read_whole

    data = read_whole(path, for_split(reading, split))
    if data.y is None:
        raise ValueError(
            f"{path} has no labels; say where they are with --label-column or --labels"
        )
    return data


def fit_model(model: Any, data: Any, source: str, client: Any) -> None:
    metadata = {"sample_weight": data.weights, "groups": data.groups}
    with about(source):
        if client is None:
            model.fit(data.named, data.y, **metadata)
        else:
            sg.distributed.fit(model, data.named, data.y, **metadata)


@contextmanager
def about(source: str) -> Iterator[None]:
    """Say which data an estimator's complaint is about."""
    try:
        yield
    except ValueError as error:
        raise ValueError(error if str(error).startswith(source) else f"{source}: {error}") from None
