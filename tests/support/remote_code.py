"""The code that comes with the stand-in for PhoneticXeus. It writes a phone each 0.1 s."""

import torch
from transformers import PretrainedConfig, PreTrainedModel

PHONES = ["a", "tʰ", "i", "m", "ʃ", "u", "k"]


class Config(PretrainedConfig):
    model_type = "stand-in"


class Model(PreTrainedModel):
    config_class = Config

    def __init__(self, config):
        super().__init__(config)
        self.gain = torch.nn.Parameter(torch.ones(1))
        self.post_init()

    def transcribe(self, waveform, sampling_rate):
        peaks = [step.abs().max() * self.gain for step in waveform.split(sampling_rate // 10)]
        phones = [PHONES[int(peak) % len(PHONES)] for peak in peaks if peak > 0]
        return [{"processed_transcript": "".join(phones), "predicted_transcript": "/".join(phones)}]
