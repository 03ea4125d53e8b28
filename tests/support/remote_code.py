"""The code that comes with the stand-in for PhoneticXeus. It writes a phone each 0.1 s.

It has the traits of the real repository that matter to a loader. The network lies in a package
beside this file, which is put on the path and imported by name. That package imports torchaudio
and typeguard. The weights are those of `self.model`, and `post_init` is never called.
"""

import importlib
import json
import sys
from pathlib import Path

import torch
from transformers import PretrainedConfig, PreTrainedModel
from transformers.modeling_outputs import ModelOutput


class Config(PretrainedConfig):
    model_type = "stand-in"


class Model(PreTrainedModel):
    config_class = Config

    def __init__(self, config):
        super().__init__(config)
        sys.path.insert(0, config._name_or_path)
        ids = json.loads(Path(config._name_or_path, config.vocab_file).read_text())
        self.model = importlib.import_module("stand_in.network").Network(sorted(ids, key=ids.get))

    def forward(self, input_values, attention_mask=None):
        return ModelOutput(logits=self.model(input_values.reshape(-1))[None])

    def transcribe(self, speech, sampling_rate=16000):
        best = torch.unique_consecutive(self(speech).logits[0].argmax(-1))
        phones = [self.model.token_list[index] for index in best if index]
        return [{"processed_transcript": "".join(phones), "predicted_transcript": "/".join(phones)}]
