"""The CUDA kernels beside plain PyTorch on the same GPU: `python -m bench.gpu`.

Data is generated and resident, and calls go through the public classes. Graphs are host input.
"""

import numpy as np
import torch

import serigraph as sg
from bench.common import Report, best_time
from serigraph.features.views import dft_matrices

N_CASES, LENGTH = 20_000, 500
PEER_SHARE = 20  # plain PyTorch gets one case in this many, for the sake of its memory


def seconds(work):
    def finished():
        work()
        torch.cuda.synchronize()

    return best_time(finished, 0.5)


def torch_views(X, views):
    x = X[:, 0]
    signals, rows = (x, x.diff(), x.diff(2)), []  # without the smoothing, which flatters it
    for window, dilation, order, components, thresholds in zip(
        views.windows.tolist(),
        views.dilations.tolist(),
        views.orders,
        views.components,
        views.thresholds,
        strict=True,
    ):
        taps = x.new_tensor(dft_matrices()[window, components, None, :window])
        values = torch.conv1d(signals[order][:, None], taps, padding="same", dilation=dilation)
        bits = values > x.new_tensor(thresholds)[:, None]
        words = (bits << torch.arange(6, device=x.device)[:, None]).sum(dim=1)
        rows.append(x.new_zeros(len(x), 64).scatter_add_(1, words, torch.ones_like(values[:, 0])))
    return torch.cat(rows, dim=1).sqrt()


def torch_words(X, edges):
    parts = torch.view_as_real(torch.fft.rfft(X[:, 0].unfold(1, 24, 1))[..., :3]).flatten(2)
    symbols = (parts[..., [0, 2, 3, 4], None] > edges).sum(dim=-1)
    return (symbols << 2 * torch.arange(4, device=X.device)).sum(dim=-1)


def torch_bag(X, edges):
    words = torch_words(X, edges)
    counts = X.new_zeros(len(X), 256).scatter_add_(1, words, X.new_ones(words.shape))
    return counts.to_sparse_csr()


def torch_images(X):
    """Four samples a column, which is not exact."""
    x = torch.nn.functional.interpolate(X, 600, mode="linear", align_corners=True)
    low, high = x.aminmax(dim=2, keepdim=True)
    depths = (x - low) / (high - low) * 150 - torch.arange(149, -1, -1, device=X.device)[:, None]
    return (depths.clamp(0, 1).unflatten(2, (150, 4)).mean(dim=3) * 255).to(torch.uint8)


def torch_colours(graphs, device):
    colours = torch.from_numpy(graphs.labels.view(np.int64)).to(device)
    owners = torch.repeat_interleave(torch.from_numpy(np.diff(graphs.node_starts)).to(device))
    sources = torch.repeat_interleave(torch.from_numpy(np.diff(graphs.edge_starts)).to(device))
    targets = torch.from_numpy(graphs.neighbours).to(device)
    targets = targets + torch.from_numpy(graphs.node_starts).to(device)[owners[sources]]
    cells = []
    for _ in range(3):
        known, ranks = colours.unique(return_inverse=True)
        cells.append((owners * len(known) + ranks).unique(return_counts=True))
        mixed = (colours ^ colours >> 30) * 0x3F58476D1CE4E5B9
        colours = (mixed * 31).index_add_(0, sources, (mixed ^ mixed >> 27)[targets])
    return [[part.cpu() for part in level] for level in cells]


def main(device="cuda", n_cases=N_CASES, report=None):
    report = report or Report()
    X = torch.randn(n_cases, 1, LENGTH, device=device).cumsum(dim=2)
    train, few = X[:200].cpu().numpy(), X[: n_cases // PEER_SHARE]

    def compare(name, ours, theirs, share=PEER_SHARE, **amounts):
        us, them = seconds(ours), seconds(theirs) * share
        rates = {key: amount / us for key, amount in amounts.items()}
        report.add(name, ms=us * 1e3, torch_ms=them * 1e3, speedup=them / us, **rates)

    default = sg.SerigraphTransformer(random_state=0).fit(train)
    compare(
        "default features (PyTorch: views alone)",
        lambda: default.transform(X),
        lambda: torch_views(X, default.features_.views),
        share=1,
        giga_windows_per_s=X.numel() * 256 / 1e9,
    )
    sfa, bag = sg.SFA().fit(train), sg.BagOfWords().fit(train)
    edges = X.new_tensor(sfa.sfa_.edges[0, 0])
    compare("SFA", lambda: sfa.transform(X), lambda: torch_words(few, edges))
    compare("BagOfWords", lambda: bag.transform(X), lambda: torch_bag(few, edges))

    painter = sg.AreaGraph().fit(train)
    out = torch.empty((n_cases, 1, 150, 150), dtype=torch.uint8, device=device)
    compare(
        "AreaGraph",
        lambda: painter.transform(X, out=out),
        lambda: torch_images(few),
        share_of_write_bandwidth=seconds(lambda: out.fill_(1)),
    )
    graphs = sg.WordGraph().fit_transform(X[: n_cases // 4].cpu().numpy())
    wl = sg.WeisfeilerLehman(device="cuda").fit(graphs)
    compare(
        "WL features", lambda: wl.features(graphs), lambda: torch_colours(graphs, device), share=1
    )


if __name__ == "__main__":
    print(torch.cuda.get_device_name(), sg.build_info())
    main()
