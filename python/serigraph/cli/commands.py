"""The commands. Heavy imports wait until one runs, so that `--help` is instant."""

import json
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click

import serigraph as sg
from serigraph.cli.options import INPUT, OUTPUT, building, check_output, running
from serigraph.cli.tables import to_csv

_as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="serigraph")
def serigraph() -> None:
    """Classify time series. Data files are .ts, or UCR .tsv with the label first."""


@serigraph.command()
@building
@_as_json
def demo(as_json: bool, **options: Any) -> None:
    """Train and test on generated cylinder, bell and funnel shapes."""
    from serigraph.datasets import make_cylinder_bell_funnel

    X, y = make_cylinder_bell_funnel(3300, random_state=0)
    data = {"the training data": (X[:300], y[:300]), "the test data": (X[300:], y[300:])}
    _report(_evaluate(_build(**options), options["name"], *data.items()), as_json)


@serigraph.command()
@click.argument("train", type=INPUT)
@click.argument("test", type=INPUT)
@building
@_as_json
def evaluate(train: str, test: str, as_json: bool, **options: Any) -> None:
    """Fit on TRAIN, and report the accuracy on TEST."""
    model = _build(**options)
    data = [(path, _read_labelled(path)) for path in (train, test)]
    _report(_evaluate(model, options["name"], *data), as_json)


@serigraph.command()
@click.argument("train", type=INPUT)
@click.option("-o", "--output", type=OUTPUT, required=True, help="The model file to write.")
@building
def fit(train: str, output: str, **options: Any) -> None:
    """Fit on TRAIN, and save the model."""
    check_output(output, train)
    model = _build(**options)
    X, y = _read_labelled(train)
    with _about(train):
        model.fit(X, y)
    sg.save(model, output)
    click.echo(f"Fitted {len(y)} cases of {len(model.classes_)} classes; saved {output}")


@serigraph.command()
@click.argument("path", metavar="MODEL", type=INPUT)
@click.argument("data", type=INPUT)
@click.option("-o", "--output", type=OUTPUT, help="Write the CSV here instead of printing it.")
@click.option("--proba", is_flag=True, help="Add a column of probabilities for each class.")
@running
def predict(
    path: str,
    data: str,
    output: str | None,
    proba: bool,
    device: str | None,
    any_length: bool,
    jobs: int,
) -> None:
    """Classify DATA with a saved MODEL, as CSV with one row a case."""
    from serigraph._options import check_options
    from serigraph.io.atomic import replacing

    check_options({"n_jobs": jobs, "device": device})
    if output:
        check_output(output, path, data)
    model = sg.load(path)
    if not hasattr(model, "predict"):
        raise ValueError(f"{path} holds a {type(model).__name__}, not a classifier")
    model.set_params(
        any_length=any_length or model.any_length, n_jobs=jobs, device=device, verbose="auto"
    )
    X, _ = sg.read(data)
    with _about(data):
        if proba:
            chances = model.predict_proba(X)
            labels = model.classes_[chances.argmax(axis=1)].tolist()
            header = ["prediction", *(f"proba_{label}" for label in model.classes_)]
            rows = ([label, *row] for label, row in zip(labels, chances.tolist(), strict=True))
        else:
            header, rows = ["prediction"], ([label] for label in model.predict(X).tolist())
    table = to_csv([header, *rows])
    if output:
        with replacing(output) as file:
            file.write(table)
    else:
        sys.stdout.buffer.write(table)


@serigraph.command()
@_as_json
def info(as_json: bool) -> None:
    """Show the version, the instruction set in use and CUDA support."""
    _report(sg.build_info(), as_json)


def _build(
    name: str, params: dict[str, Any], seed: int, device: str | None, any_length: bool, jobs: int
) -> Any:
    # Files say which axis is which.
    given = {"random_state": seed, "any_length": any_length, "n_jobs": jobs, "device": device}
    model = sg.make_classifier(name, **{**given, "layout": "channels_first", **params})
    model._begin_fit(None)  # a bad option or an absent GPU is reported before any file is read
    return model


def _read_labelled(path: str) -> tuple[Any, Any]:
    X, y = sg.read(path)
    if y is None:
        raise ValueError(f"{path} has no labels; only `serigraph predict` can use it")
    return X, y


@contextmanager
def _about(source: str) -> Iterator[None]:
    """Say which data an estimator's complaint is about."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{source}: {error}") from None


def _evaluate(
    model: Any, name: str, train: tuple[str, Any], test: tuple[str, Any]
) -> dict[str, Any]:
    (train_name, (X_train, y_train)), (test_name, (X_test, y_test)) = train, test
    if set(y_test).isdisjoint(y_train):
        raise ValueError(f"{train_name} and {test_name} have no label in common")
    start = time.perf_counter()
    with _about(train_name):
        model.fit(X_train, y_train)
    fitted = time.perf_counter()
    with _about(test_name):
        predictions = model.predict(X_test)
    return {
        "model": name,
        "n_train": len(y_train),
        "n_test": len(y_test),
        "n_classes": len(model.classes_),
        "accuracy": float((predictions == y_test).mean()),
        "fit_seconds": fitted - start,
        "predict_seconds": time.perf_counter() - fitted,
    }


def _report(values: dict[str, Any], as_json: bool) -> None:
    if as_json:
        click.echo(json.dumps(values))
        return
    width = max(map(len, values))
    for key, value in values.items():
        text = " ".join(value) if isinstance(value, list) else value
        click.echo(f"{key:{width}}  {text:{'.4f' if isinstance(value, float) else ''}}")
