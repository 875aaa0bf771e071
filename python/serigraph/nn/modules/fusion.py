"""TSC-FF: both branches under one dense layer."""

from typing import Any

import torch
from torch import Tensor, nn

from serigraph.nn.modules.image import CNNA
from serigraph.nn.modules.sequence import LSTMA


class TSCFF(nn.Module):
    """Joins the features of `sequence`, an `LSTMA`, and of `image`, a `CNNA`.

    Takes the inputs of both. `sequence_options` and `image_options` go to their constructors.
    """

    def __init__(
        self,
        n_channels: int,
        n_classes: int,
        *,
        sequence_options: dict[str, Any] | None = None,
        image_options: dict[str, Any] | None = None,
        fusion_units: int = 128,
        dropout: float = 0.2,
    ) -> None:
        super().__init__()
        self.sequence = LSTMA(n_channels, n_classes, **(sequence_options or {}))
        self.image = CNNA(n_channels, n_classes, **(image_options or {}))
        self.fusion = nn.Sequential(
            nn.Dropout(dropout),
            nn.Linear(
                self.sequence.output.in_features + self.image.output.in_features, fusion_units
            ),
            nn.ReLU(),
            nn.Linear(fusion_units, n_classes),
        )

    def forward(self, series: Tensor, lengths: Tensor | None, images: Tensor) -> Tensor:
        return self.fusion(self.features(series, lengths, images))

    def features(self, series: Tensor, lengths: Tensor | None, images: Tensor) -> Tensor:
        """Return the sequence features and the visual features, side by side."""
        return torch.cat([self.sequence.features(series, lengths), self.image.features(images)], 1)

    def attention_weights(self, series: Tensor, lengths: Tensor | None, images: Tensor) -> Tensor:
        """Return the T-Attention of the sequence branch."""
        return self.sequence.attention_weights(series, lengths)
