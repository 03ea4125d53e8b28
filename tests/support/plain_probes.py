"""The published probes built on torch's own layers, with the weights of ours."""

import copy

import torch
from torch import nn
from torch.nn.functional import normalize
from torch.nn.utils.rnn import pack_sequence, pad_packed_sequence, pad_sequence


class PlainRepresentationModel(nn.Module):
    def __init__(self, ours):
        super().__init__()
        width = len(ours.query)
        self.query, self.head = copy.deepcopy(ours.query), copy.deepcopy(ours.head)
        self.attention = nn.MultiheadAttention(width, 1, batch_first=True)
        projections = ours.to_query, ours.to_key, ours.to_value
        biases = ours.to_query.bias, torch.randn(width), ours.to_value.bias
        self.attention.load_state_dict(
            {
                "in_proj_weight": torch.cat([each.weight for each in projections]),
                "in_proj_bias": torch.cat(biases),
                "out_proj.weight": ours.to_output.weight,
                "out_proj.bias": ours.to_output.bias,
            }
        )

    def forward(self, clips):
        frames = normalize(pad_sequence([clip[0] for clip in clips], batch_first=True), dim=2)
        lengths = torch.tensor([clip.shape[1] for clip in clips])
        padding = torch.arange(frames.shape[1]) >= lengths[:, None]
        query = normalize(self.query, dim=0).expand(len(clips), 1, -1)
        pooled, _ = self.attention(query, frames, frames, key_padding_mask=padding)
        return self.head(normalize(pooled[:, 0], dim=1))


class PlainTranscriptModel(nn.Module):
    """Without dropout."""

    def __init__(self, ours):
        super().__init__()
        self.embedding, self.norm, self.head = ours.embedding, ours.norm, ours.head
        self.gru = nn.GRU(128, 256, num_layers=2, bidirectional=True)
        self.gru.load_state_dict(
            {
                name.replace("_l0", f"_l{number}"): weight
                for number, layer in enumerate(ours.layers)
                for name, weight in layer.state_dict().items()
            }
        )

    def forward(self, transcripts):
        packed = pack_sequence(list(map(self.embedding, transcripts)), enforce_sorted=False)
        states, lengths = pad_packed_sequence(self.gru(packed)[0])
        return self.head(self.norm(states.sum(0) / lengths[:, None]))
