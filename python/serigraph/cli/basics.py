"""The commands that fit one model, and `info`."""

from typing import Any

import click

import serigraph as sg
from serigraph.cli import options
from serigraph.cli.models import build, fit_model, read_labelled
from serigraph.cli.tables import report


@click.command()
@click.argument("train", type=options.INPUT)
@click.option("-o", "--output", type=options.OUTPUT, required=True, help="The model file to write.")
@options.model
@options.building
@options.cluster
@options.reading
def fit(train: str, output: str, name: str, client: Any, reading: Any, **settings: Any) -> None:
    """Fit on TRAIN, and save the model."""
    options.check_output(output, train, reading.labels)
    model = build(name, **settings)
    data = read_labelled(train, reading, "train")
    fit_model(model, data, train, client)
    sg.save(model, output)
    n_channels = model.input_.n_channels
    click.echo(
        f"Fitted {len(data)} cases of {len(model.classes_)} classes, with {n_channels} "
        f"channel{'s' * (n_channels > 1)} and up to {model.input_.width} points; saved {output}"
    )


@click.command()
@options.as_json
def info(as_json: bool) -> None:
    """Show the version, the instruction set in use and CUDA support."""
    report(sg.build_info(), as_json)
