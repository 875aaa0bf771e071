"""Damaged files are read or refused with a `ValueError`, and nothing else ever happens."""

import io
import random
from pathlib import Path

import numpy as np
import pytest

import serigraph as sg
from test_model_files import rewrite
from test_reading import ARFF, TS, TSV
from test_tables import STAMPS, X, Y, csv, long, melted, wide

ROUNDS = 150
PIECES = [*"\n\r\t ,;:\"'(){}@#%?\\-.e09", "", "nan", "inf", "1e999", "id", "9" * 30, "\xff", "\0"]
TEXTS = {
    "a.ts": TS,
    "times.ts": "@classLabel true x\n@data\n(2020-01-01 00:02,3),(2020-01-01 00:01,?):x\n(1,2):x\n",
    "a.arff": ARFF,
    "a.tsv": TSV * 2,
    "wide.csv": csv(wide(id=range(12))[:3], sep=";", decimal=","),
    "plain.csv": csv(wide()[:3], header=False),
    "long.csv": csv(long(STAMPS.strftime("%d/%m/%y %H:%M:%S"))[6:14], quoting=2),
    "melted.csv": csv(melted()[116:124]),
}


@pytest.mark.parametrize("name", TEXTS)
def test_text_files(read, name):
    draw, n_read = random.Random(0), 0
    for _ in range(ROUNDS):
        text = TEXTS[name]
        for _ in range(draw.randint(1, 3)):
            place = draw.randrange(len(text) + 1)
            text = text[:place] + draw.choice(PIECES) + text[place + draw.choice([0, 1, 9, 99]) :]
        try:
            found, y = read(text.encode("latin-1", "replace") if "\xff" in text else text, name)
        except ValueError as error:
            message = str(error)
        else:
            assert y is None or len(y) == len(found)
            assert all(case.ndim == 2 and not np.isinf(case).any() for case in found)
            n_read += 1
            continue
        assert name in message
    assert 0 < n_read < ROUNDS


@pytest.mark.parametrize("suffix", ["npy", "npz", "parquet"])
def test_binary_files(read, suffix):
    file, draw, n_refused = io.BytesIO(), random.Random(0), 0
    match suffix:
        case "npy":
            np.save(file, X[:2])
        case "npz":
            np.savez_compressed(file, X=X, y=Y)
        case "parquet":
            long()[:20].to_parquet(file, index=False)
    for _ in range(ROUNDS):
        content = bytearray(file.getvalue())
        content[draw.randrange(len(content))] = draw.randrange(256)
        try:
            read(bytes(content), f"a.{suffix}")
        except ValueError:
            n_refused += 1
    assert n_refused


def places(tree):
    for key in range(len(tree)) if isinstance(tree, list) else tree:
        yield tree, key
        if isinstance(tree[key], list | dict):
            yield from places(tree[key])


@pytest.mark.parametrize(
    "source", sorted(Path(__file__).parent.glob("saved/v2/*.safetensors")), ids=lambda p: p.stem
)
def test_model_files_with_valid_checksums(tmp_path, source):
    if source.stem.startswith("nn-"):
        pytest.importorskip("torch")
    draw, path, n_refused = random.Random(0), tmp_path / "model", 0

    def damage(tree, arrays, _):
        if draw.random() < 0.5:
            parent, key = draw.choice(list(places(tree)))
            parent[key] = draw.choice([None, -1, 0, 3, 2**40, 0.5, "x", [], {}, {"tuple": []}])
            return
        name = draw.choice(sorted(arrays))
        array = arrays[name].copy()
        array.flat[: draw.choice([1, array.size])] = np.array(draw.choice([-1, 0, 2**30])).astype(
            array.dtype
        )
        arrays[name] = draw.choice(
            [array, array, array.ravel()[1:], array[None], array.astype("f8")]
        )

    for _ in range(ROUNDS // 3):
        path.write_bytes(source.read_bytes())
        rewrite(path, damage)
        try:
            sg.load(path)
        except ValueError:
            n_refused += 1
    assert n_refused
