"""Runs a benchmark. Peers are imported only by the parts that need them."""

import click

from bench.common import Report


@click.group(chain=True)
@click.option("--output", type=click.Path(dir_okay=False), help="Also write the results as JSON.")
@click.pass_context
def main(context, output):
    """Run one or more benchmarks, one after another."""
    context.obj = Report()
    if output:
        context.call_on_close(lambda: context.obj.save(output))


@main.command()
@click.option("--sets", default="large", help="A suite, `large`, or names with commas between.")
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


if __name__ == "__main__":
    main()
