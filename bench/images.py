"""AreaGraph beside Matplotlib and Pillow, each reusing its canvas."""

from functools import partial

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image, ImageDraw

import serigraph as sg
from bench.common import best_time, load

SIZE = 150
N_PEER_IMAGES = 100


def outlines(X):
    """Each series as a closed polygon in the unit square."""
    heights = (X - X.min(axis=1, keepdims=True)) / np.ptp(X, axis=1, keepdims=True)
    ys = np.pad(heights, ((0, 0), (1, 1)))
    xs = np.broadcast_to(np.r_[0, np.linspace(0, 1, X.shape[1]), 1], ys.shape)
    return np.stack([xs, ys], axis=-1)


def matplotlib_painter(reuse_polygon):
    canvas = FigureCanvasAgg(Figure((1, 1), SIZE, facecolor="black"))
    axes = canvas.figure.add_axes((0, 0, 1, 1), xlim=(0, 1), ylim=(0, 1))
    axes.axis("off")
    (area,) = axes.fill([0, 0, 0], [0, 0, 0], color="white", linewidth=0)

    def paint(X, out):
        for outline, image in zip(outlines(X), out, strict=False):
            if reuse_polygon:
                area.set_xy(outline)
                canvas.draw()
            else:
                filled = axes.fill_between(*outline[1:-1].T, color="white", linewidth=0)
                canvas.draw()
                filled.remove()
            image[0] = np.asarray(canvas.buffer_rgba())[..., 0]

    return paint


def pillow_painter():
    canvas = Image.new("L", (SIZE, SIZE))
    draw = ImageDraw.Draw(canvas)

    def paint(X, out):
        for outline, image in zip(outlines(X) * [SIZE, -SIZE] + [0, SIZE], out, strict=False):
            canvas.paste(0, (0, 0, SIZE, SIZE))
            draw.polygon(outline.ravel().tolist(), fill=255)
            image[0] = np.asarray(canvas)

    return paint


def area_graphs(report, name):
    X = load(name)[0]
    out = np.empty((len(X), 1, SIZE, SIZE), np.uint8)
    ours = best_time(partial(sg.AreaGraph().fit(X).transform, X, out=out)) / len(X)
    few = X[:N_PEER_IMAGES, 0]
    painters = {
        "Matplotlib's fill_between": matplotlib_painter(reuse_polygon=False),
        "Matplotlib, one polygon": matplotlib_painter(reuse_polygon=True),
        "Pillow": pillow_painter(),
    }
    for peer, paint in painters.items():
        theirs = best_time(partial(paint, few, out)) / len(few)
        label = f"AreaGraph, {name}, {peer}"
        report.add(label, us_per_image=ours * 1e6, peer=theirs * 1e6, speedup=theirs / ours)
