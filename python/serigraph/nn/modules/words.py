"""The networks that read a series as a text of SFA words."""

from contextlib import nullcontext
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

from serigraph.nn.modules import layers

# The filters of each architecture's convolutions.
FILTERS = {
    "lstm-cnn": (32,),
    "lstm-attention": (),
    "lstm-attention-cnn": (32,),
    "lstm-attention-cnn2": (32, 16),
    "transformer": (32,),
}


class WordSequenceNet(nn.Module):
    """Embeddings, convolutions with max pooling, an LSTM or a transformer, and a dense layer.

    Takes `tokens`, (batch, n_channels, n_words), below `n_tokens`; 0 pads the end, and 1 is an
    unseen word. Each channel has its own embedding, and they are joined at each step.
    """

    def __init__(
        self,
        n_tokens: int,
        n_classes: int,
        *,
        n_channels: int = 1,
        architecture: str = "lstm-attention-cnn2",
        embedding_size: int = 32,
        units: int = 32,
        pool_size: int = 2,
        batch_norm: bool = True,
        dropout: float = 0.2,
    ) -> None:
        super().__init__()
        self.n_tokens, self.pool_size = n_tokens, pool_size
        self.embedding = nn.Embedding(n_channels * n_tokens, embedding_size)
        nn.init.normal_(self.embedding.weight, std=0.1)
        sizes = (n_channels * embedding_size, *FILTERS[architecture])
        # Two-dimensional convolutions read (batch, step, feature) in place; 1-D ones would copy it.
        self.convolutions = nn.ModuleList(
            nn.Conv2d(before, after, (1, 3), padding=(0, 1)) for before, after in pairwise(sizes)
        ).to(memory_format=torch.channels_last)
        self.stride = pool_size ** len(self.convolutions)
        if architecture == "lstm-cnn":
            self.reader, self.scorer, width = _Forward(sizes[-1], units), None, units
        else:
            reader = _Transformer if architecture == "transformer" else _BothWays
            self.reader, width = reader(sizes[-1], units), 2 * units
            self.scorer = nn.Sequential(nn.Linear(width, 1), nn.Tanh())
        self.output = nn.Sequential(
            layers.batch_norm(width) if batch_norm else nn.Identity(),
            nn.Dropout(dropout),
            nn.Linear(width, n_classes),
        )

    def forward(self, tokens: Tensor) -> Tensor:
        return self.classify(*self.embed(tokens))

    def embed(self, tokens: Tensor) -> tuple[Tensor, Tensor]:
        """Return (batch, n_words, n_channels, embedding_size), and each case's number of words."""
        offsets = torch.arange(tokens.shape[1], device=tokens.device) * self.n_tokens
        lengths = tokens[:, 0].count_nonzero(dim=1).clamp(min=1)
        return layers.look_up(self.embedding, tokens.mT + offsets), lengths

    def classify(self, embedded: Tensor, lengths: Tensor) -> Tensor:
        """Return the logits of what `embed` gave."""
        states, lengths = self._states(embedded, lengths)
        if self.scorer is None:
            return self.output(layers.last_state(states, lengths))
        return self.output(layers.weighted_sum(self._attend(states, lengths), states))

    def attention_weights(self, tokens: Tensor) -> Tensor:
        """Return (batch, n_steps), where a step is `stride` words. A row adds up to 1."""
        return self._attend(*self._states(*self.embed(tokens)))

    def _attend(self, states: Tensor, lengths: Tensor) -> Tensor:
        if self.scorer is None:
            raise ValueError("the lstm-cnn architecture has no attention")
        return layers.attend(self.scorer(states)[..., 0], lengths)

    def _states(self, embedded: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        is_ragged = bool((lengths < embedded.shape[1]).any())

        def masked(x: Tensor) -> Tensor:
            return x * layers.real_steps(lengths, x.shape[3])[:, None, None] if is_ragged else x

        x = masked(embedded.flatten(2)[:, None].permute(0, 3, 1, 2))
        for convolution in self.convolutions:
            # Masked steps are 0, which the ReLU makes the least possible value.
            x = functional.max_pool2d(masked(convolution(x)), (1, self.pool_size), ceil_mode=True)
            x, lengths = x.relu(), layers.shrunk(lengths, self.pool_size)
        return self.reader(x[:, :, 0].mT, lengths), lengths


class _Forward(nn.Module):
    def __init__(self, n_features: int, units: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(n_features, units, batch_first=True)

    def forward(self, x: Tensor, lengths: Tensor) -> Tensor:
        return self.lstm(x)[0]


class _BothWays(nn.Module):
    """A bidirectional LSTM that skips padding, without the slow path of packed sequences."""

    def __init__(self, n_features: int, units: int) -> None:
        super().__init__()
        self.forwards, self.backwards = _Forward(n_features, units), _Forward(n_features, units)

    def forward(self, x: Tensor, lengths: Tensor) -> Tensor:
        batch, n_steps, _ = x.shape
        mirrored = (lengths[:, None] - 1 - torch.arange(n_steps, device=x.device)) % n_steps
        rows = (mirrored + torch.arange(batch, device=x.device)[:, None] * n_steps).flatten()

        def mirror(states: Tensor) -> Tensor:
            return states.flatten(0, 1).index_select(0, rows).view(batch, n_steps, -1)

        return torch.cat([self.forwards(x, lengths), mirror(self.backwards(mirror(x), lengths))], 2)


class _Transformer(nn.Module):
    """Two encoder layers of width 2 * units, over sinusoidal positions."""

    def __init__(self, n_features: int, units: int) -> None:
        super().__init__()
        self.project = nn.Linear(n_features, 2 * units)
        # Torch's fused inference path, whose memory is quadratic in the length, is taken only for
        # `functional.relu`.
        self.encoders = nn.ModuleList(
            nn.TransformerEncoderLayer(
                2 * units, 2, 2 * units, 0.0, torch.relu, batch_first=True, norm_first=True
            )
            for _ in range(2)
        )

    def forward(self, x: Tensor, lengths: Tensor) -> Tensor:
        x = self.project(x)
        rates = torch.logspace(0, -3, x.shape[2] // 2, device=x.device)
        angles = torch.arange(x.shape[1], device=x.device)[:, None] * rates
        x = x + 0.2 * torch.cat([angles.sin(), angles.cos()], dim=1)
        padding = ~layers.real_steps(lengths, x.shape[1])
        # On a GPU, the gradients of the fused attention kernels add in no fixed order.
        with sdpa_kernel(SDPBackend.MATH) if x.is_cuda and x.requires_grad else nullcontext():
            for encoder in self.encoders:
                x = encoder(x, src_key_padding_mask=padding)
        return x
