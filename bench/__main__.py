"""Runs a benchmark. Peers are imported only by the parts that need them."""

import click
import numpy as np

import serigraph as sg
from bench.common import Report, data_sets, fit_and_predict, load


@click.group(chain=True)
@click.option("--output", type=click.Path(dir_okay=False), help="Also write the results as JSON.")
@click.pass_context
def main(context, output):
    """Run one or more benchmarks, one after another."""
    context.obj = Report()
    if output:
        context.call_on_close(lambda: context.obj.save(output))


SETS_HELP = "A suite, `large`, or names with commas between."


@main.command()
@click.option("--sets", default="large", help=SETS_HELP)
@click.option("--seeds", default=3)
@click.pass_obj
def minirocket(report, sets, seeds):
    """Accuracy and time beside MiniRocket."""
    from bench import minirocket

    minirocket.archive(report, sets, seeds)
    minirocket.one_series(report)


@main.command()
@click.pass_obj
def kernels(report):
    """The word-and-count kernel on each instruction set."""
    from bench import kernels

    kernels.word_kernel(report)


@main.command()
@click.option("--model", default="serigraph")
@click.option("--set", "name", default="Crop")
@click.pass_obj
def memory(report, model, name):
    """The peak memory of one fit."""
    from bench import kernels

    kernels.peak_memory(report, model, name)


@main.command()
@click.option("--sets", default="FordA", help=SETS_HELP)
@click.pass_obj
def transformers(report, sets):
    """SFA, BagOfWords, WeisfeilerLehman and AreaGraph beside their peers."""
    from bench import images, symbolic

    for name in data_sets(sets):
        symbolic.words(report, name)
        images.area_graphs(report, name)
    symbolic.graph_kernel(report)


@main.command()
@click.option("--model", "models", multiple=True, help="SCALE-BOSS-GRAPH or SBMR-ridge-cv-*-chi.")
@click.option("--sets", default="large", help=SETS_HELP)
@click.pass_obj
def symbolic(report, models, sets):
    """The symbolic paper's classifiers beside pipelines of pyts, scikit-learn and GraKeL."""
    from bench import symbolic

    symbolic.classifiers(report, models, sets)


@main.command()
@click.option("--model", "models", multiple=True, default=["serigraph"])
@click.option("--sets", default="large", help=SETS_HELP)
@click.option("--seeds", default=3)
@click.pass_obj
def accuracy(report, models, sets, seeds):
    """The mean accuracy of our models, with no peer."""
    for model in models:
        means = []
        for name in data_sets(sets):
            runs = (sg.make_classifier(model, random_state=seed) for seed in range(seeds))
            runs = [fit_and_predict(run, *load(name)) for run in runs]
            means.append({key: np.mean([run[key] for run in runs]) for key in runs[0]})
            report.add(f"{model}, {name}", **means[-1])
        report.add(model, **{key: np.mean([row[key] for row in means]) for key in means[0]})


if __name__ == "__main__":
    main()
