"""The small network that turns frozen hidden states into CTC scores for phones."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from phoneval.phones.features import FEATURE_NAMES, feature_vector
from phoneval.systems.saved_recogniser import BLANK, HeadShape

_WIDTH = 256
_BLOCKS = 3
_KERNEL = 7
_DROPOUT = 0.15
_MASKED_CHANNELS = 0.4
_MASKED_STEPS = 0.05
_STRETCH = 0.15
# Adam moves every weight at about one speed, and the mix must move further than the others.
_MIX_SPEED = 10.0
_PROSODY = "ˈˌ˥˦˧˨˩"
_FEATURES = 2 * len(FEATURE_NAMES) + len(_PROSODY)
_FEATURE_SCALE = 0.3
_ODDS_OF_BLANK = 20
_SMALLEST_DEVIATION = 0.05
"""Of a layer's usual one. A channel that hardly varied in training must not be magnified."""


class PhoneHead(nn.Module):
    """Standardises and mixes the layers. `linear` then maps each frame to the phones.

    `strong` mixes each channel by itself, and runs gated convolutions on every `stride`th frame.
    Each phone's output weights are its own plus those of its articulatory features, so that a rare
    phone learns from similar ones.
    """

    features: Tensor
    mean: Tensor
    deviation: Tensor

    def __init__(self, shape: HeadShape) -> None:
        super().__init__()
        self.shape = shape
        self.is_strong = strong = shape.kind == "strong"
        self.register_buffer("mean", torch.zeros(shape.layers, shape.width))
        self.register_buffer("deviation", torch.ones(shape.layers, shape.width))
        self.mix = nn.Parameter(torch.zeros(shape.layers, shape.width if strong else 1))
        self.project = nn.Linear(shape.width, _WIDTH) if strong else nn.Identity()
        self.blocks = nn.ModuleList(_Block() for _ in range(_BLOCKS if strong else 0))
        self.norm = nn.LayerNorm(_WIDTH) if strong else nn.Identity()
        self.output = nn.Linear(_WIDTH if strong else shape.width, shape.outputs)
        if strong:
            self.register_buffer("features", torch.zeros(shape.outputs, _FEATURES))
            self.feature_weights = nn.Parameter(torch.zeros(_FEATURES, _WIDTH))
        else:
            # From a random start, CTC gives silence to some phones, and one layer cannot recover.
            nn.init.zeros_(self.output.weight)
            nn.init.zeros_(self.output.bias)
            self.output.bias.data[BLANK] = math.log(_ODDS_OF_BLANK * shape.outputs)

    def share_features_of(self, phones: Sequence[str]) -> None:
        """`phones` are in IPA, one for each output after the blank."""
        if self.is_strong:
            self.features[1:] = torch.tensor([_features(phone) for phone in phones])

    def standardise_by(self, frames: Tensor) -> None:
        """`frames` is a (layers, frames, width) sample of the training clips."""
        deviation = frames.std(dim=1, correction=0)
        usual = deviation.mean(dim=1, keepdim=True)
        self.mean.copy_(frames.mean(dim=1))
        self.deviation.copy_(deviation.maximum(_SMALLEST_DEVIATION * usual).where(usual > 0, 1.0))

    def forward(
        self, clips: Sequence[Tensor], fewest_steps: Sequence[int] = ()
    ) -> tuple[Tensor, list[int]]:
        """Padded (clips, steps, outputs) log probabilities, and each clip's number of steps.

        Clips are (layers, frames, width). Training changes their tempo, but keeps `fewest_steps`.
        """
        stride = self.shape.stride
        if self.training and self.is_strong:
            pace = stride * (1 + _STRETCH * (2 * float(torch.rand(())) - 1))
            starts = (torch.rand(len(clips)) * (stride - 1)).tolist()
            steps = [
                _steps(clip, min(pace, clip.shape[1] / fewest), start)
                for clip, fewest, start in zip(clips, fewest_steps, starts, strict=True)
            ]
        else:
            steps = [_steps(clip, stride, (stride - 1) / 2) for clip in clips]
        lengths = [len(each) for each in steps]
        scale = (_MIX_SPEED * self.mix).softmax(dim=0) / self.deviation
        offset = (self.mean * scale).sum(dim=0)
        # Clip by clip, since all the layers of a whole batch do not fit in the processor's cache.
        states = pad_sequence([(each * scale).sum(dim=1) - offset for each in steps], True)
        counts = states.new_tensor(lengths)
        is_real = (torch.arange(states.shape[1], device=states.device) < counts[:, None])[..., None]
        if self.training and self.is_strong:
            states = _dropout(self.project(_masked(states)), _DROPOUT)
        else:
            states = self.project(states)
        for block in self.blocks:
            states = block(states, is_real)
        weights = self.output.weight
        if self.is_strong:
            weights = weights + _FEATURE_SCALE * self.features @ self.feature_weights
        scores = functional.linear(self.norm(states), weights, self.output.bias)
        return scores.log_softmax(dim=-1), lengths


class _Block(nn.Module):
    """The convolution module of a Conformer, without its batch norm."""

    def __init__(self) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(_WIDTH)
        self.gate = nn.Linear(_WIDTH, 2 * _WIDTH)
        # Two dimensions, because only that convolution reads channels-last input without a copy.
        self.depthwise = nn.Conv2d(
            _WIDTH, _WIDTH, (1, _KERNEL), padding=(0, _KERNEL // 2), groups=_WIDTH
        )
        self.pointwise = nn.Linear(_WIDTH, _WIDTH)

    def forward(self, states: Tensor, is_real: Tensor) -> Tensor:
        gated = functional.glu(self.gate(self.norm(states))) * is_real
        mixed = self.depthwise(gated.transpose(1, 2)[:, :, None]).squeeze(2).transpose(1, 2)
        change: Tensor = self.pointwise(functional.silu(mixed))
        return states + (_dropout(change, _DROPOUT) if self.training else change)


def _features(phone: str) -> list[bool]:
    """Which features are plus, which are minus, and which marks of stress and tone it has."""
    values = feature_vector(phone.strip(_PROSODY)) or [0] * len(FEATURE_NAMES)
    signs = [value == sign for sign in (1, -1) for value in values]
    return signs + [mark in phone for mark in _PROSODY]


def _steps(clip: Tensor, pace: float, start: float) -> Tensor:
    """(steps, layers, width): the clip, interpolated every `pace` frames from frame `start`."""
    frames, last = clip.transpose(0, 1), clip.shape[1] - 1
    if (pace, start) == (1, 0):
        return frames.float()
    at = torch.arange(math.ceil(len(frames) / pace), device=clip.device) * pace + start
    before, after = (frames.index_select(0, (at.long() + n).clamp(max=last)) for n in (0, 1))
    return before.float().lerp_(after.float(), (at % 1)[:, None, None])


def _masked(states: Tensor) -> Tensor:
    """As SpecAugment does, hide some channels of each clip and some pairs of steps."""
    clips, steps, width = states.shape
    channels = _dropout(states.new_ones(clips, 1, width), _MASKED_CHANNELS)
    starts = torch.rand(clips, steps + 1, 1, device=states.device) < _MASKED_STEPS / 2
    return states * channels * ~(starts[:, 1:] | starts[:, :-1])


def _dropout(states: Tensor, share: float) -> Tensor:
    """On a CPU, torch's own dropout draws its mask several times more slowly."""
    return states * ((torch.rand_like(states) > share) / (1 - share))
