"""LSTM-A: the branch of TSC-FF that reads the samples."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from serigraph.nn.modules import layers


class LSTMA(nn.Module):
    """Stacked LSTMs, T-Attention (equation 3 of TSC-FF) and a dense layer.

    Takes standardised `series`, (batch, n_channels, n_timepoints), and each case's length. A step
    moves on by `patch_size` samples, and sees `patch_overlap` times as many; a patch of several
    samples passes through a dense layer first. Without `attention`,
    the last state stands for the series.
    """

    def __init__(
        self,
        n_channels: int,
        n_classes: int,
        *,
        lstm_units: Sequence[int] = (64, 64, 64),
        patch_size: int = 1,
        patch_overlap: int = 1,
        attention: bool = True,
        dense_units: int = 64,
        dropout: float = 0.2,
        batch_norm_momentum: float = 0.9,
    ) -> None:
        super().__init__()
        self.patch_size, self.patch_width = patch_size, patch_size * patch_overlap
        sizes = (n_channels * self.patch_width, *lstm_units)
        self.patches: nn.Module = nn.Identity()
        if self.patch_width > 1:
            self.patches = nn.Sequential(
                nn.Linear(sizes[0], sizes[1]), nn.LayerNorm(sizes[1]), nn.ReLU()
            )
            sizes = (sizes[1], *lstm_units)
        self.lstms = nn.ModuleList(nn.LSTM(*pair, batch_first=True) for pair in pairwise(sizes))
        for lstm in self.lstms:
            # Torch's default weights shrink the signal at each layer, which stalls a deep stack.
            nn.init.xavier_uniform_(lstm.weight_ih_l0, gain=2.0)
        self.scorer = None
        if attention:
            self.scorer = nn.Sequential(
                nn.Linear(sizes[-1], sizes[-1], bias=False),
                nn.Tanh(),
                nn.Linear(sizes[-1], 1, bias=False),
            )
        self.dense = nn.Sequential(
            nn.Linear(sizes[-1], dense_units),
            nn.ReLU(),
            layers.batch_norm(dense_units, batch_norm_momentum),
            nn.Dropout(dropout),
        )
        self.output = nn.Linear(dense_units, n_classes)

    def forward(self, series: Tensor, lengths: Tensor | None = None) -> Tensor:
        return self.output(self.features(series, lengths))

    def features(self, series: Tensor, lengths: Tensor | None = None) -> Tensor:
        """Return the sequence features, (batch, dense_units)."""
        states, n_steps = self._states(series, lengths)
        if self.scorer is None:
            return self.dense(layers.last_state(states, n_steps))
        return self.dense(layers.weighted_sum(self._attend(states, n_steps), states))

    def attention_weights(self, series: Tensor, lengths: Tensor | None = None) -> Tensor:
        """Return (batch, n_steps). A row adds up to 1, and padding gets 0."""
        return self._attend(*self._states(series, lengths))

    def _attend(self, states: Tensor, n_steps: Tensor) -> Tensor:
        if self.scorer is None:
            raise ValueError("this network was built with attention=False")
        return layers.attend(self.scorer(states)[..., 0], n_steps)

    def _states(self, series: Tensor, lengths: Tensor | None) -> tuple[Tensor, Tensor]:
        length = series.shape[2]
        if lengths is None:
            lengths = torch.full((len(series),), length, device=series.device)
        series = torch.where(layers.real_steps(lengths, length)[:, None], series, 0)
        extra = self.patch_width - self.patch_size
        series = nn.functional.pad(
            series, (extra // 2, extra - extra // 2 + -length % self.patch_size)
        )
        states = series.unfold(2, self.patch_width, self.patch_size).transpose(1, 2).flatten(2)
        states = self.patches(states)
        for lstm in self.lstms:
            states = lstm(states)[0]
        return states, layers.shrunk(lengths, self.patch_size)
