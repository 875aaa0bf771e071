"""CNN-A: the branch of TSC-FF that looks at area graphs."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from serigraph.nn.modules import layers


class CNNA(nn.Module):
    """Convolution blocks, average and max pooling, and CT-Attention (equation 4 of TSC-FF).

    Takes `images`, (batch, n_channels, height, width), from 0 to 1. Fill the buffer `class_trends`,
    (n_classes, n_channels, height, width), with each class's mean training image. The feature map
    is weighted by every class's trend, so the label of a case is never needed.
    """

    class_trends: Tensor

    def __init__(
        self,
        n_channels: int,
        n_classes: int,
        *,
        image_size: Sequence[int] = (24, 128),
        filters: Sequence[int] = (32, 32, 64),
        kernel_sizes: Sequence[int] = (5, 5, 5),
        strides: Sequence[int] = (2, 2, 2),
        pool_size: int = 3,
        attention: bool = True,
        dense_units: int = 64,
        dropout: float = 0.2,
        batch_norm_momentum: float = 0.9,
    ) -> None:
        super().__init__()
        if not len(filters) == len(kernel_sizes) == len(strides):
            raise ValueError("filters, kernel_sizes and strides must each have one value a block")
        self.blocks = nn.Sequential()
        for before, after, size, stride in zip(
            (n_channels, *filters), filters, kernel_sizes, strides, strict=False
        ):
            self.blocks += nn.Sequential(
                nn.Conv2d(before, after, size, stride, size // 2, bias=False),
                nn.BatchNorm2d(after, layers.BATCH_NORM_EPSILON, 1 - batch_norm_momentum),
                nn.ReLU(inplace=True),
            )
        self.blocks.to(memory_format=torch.channels_last)
        self.pool_size, self.attention = pool_size, attention
        self.register_buffer("class_trends", torch.zeros(n_classes, n_channels, *image_size))
        self.dense = nn.Sequential(
            nn.Linear(2 * filters[-1] * (1 + n_classes * attention), dense_units),
            nn.ReLU(),
            layers.batch_norm(dense_units, batch_norm_momentum),
            nn.Dropout(dropout),
        )
        self.output = nn.Linear(dense_units, n_classes)

    def forward(self, images: Tensor) -> Tensor:
        return self.output(self.features(images))

    def features(self, images: Tensor) -> Tensor:
        """Return the visual features, (batch, dense_units)."""
        maps = self.blocks((2 * images - 1).contiguous(memory_format=torch.channels_last))
        size, margin = self.pool_size, self.pool_size // 2
        # Until mid-2026, avg_pool2d's CUDA gradient ignored its own padding on channels-last maps.
        means = functional.avg_pool2d(functional.pad(maps, (margin,) * 4), size, 1)
        maps = torch.cat([means, functional.max_pool2d(maps, size, 1, margin)], dim=1)
        weights = self._pooling_weights(maps.shape[2:])
        return self.dense((maps.flatten(2) @ weights.T).flatten(1))

    def _pooling_weights(self, size: Sequence[int]) -> Tensor:
        """Return a row of weights for the plain mean, and with attention one for each class."""
        plain = self.class_trends.new_ones(1, size[0] * size[1])
        if not self.attention:
            return plain / plain.numel()
        # Trends are much alike, so each is taken as its difference from the others.
        contrasts = self.class_trends - self.class_trends.mean(dim=0)
        contrasts = functional.adaptive_avg_pool2d(contrasts.mean(dim=1), size).flatten(1)
        contrasts = contrasts / contrasts.square().mean().sqrt().clamp(min=1e-6)
        return torch.cat([plain, contrasts]) / plain.numel()
