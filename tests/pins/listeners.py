"""A system of every kind that depends on the audio and costs nothing."""

import json

import numpy as np

import phoneval

PHONES = "uoaeiʃsf"


def _bands(audio):
    frames = np.resize(audio, (max(len(audio) // 800, 1), 800))
    spectra = np.abs(np.fft.rfft(frames))[:, :200].reshape(len(frames), len(PHONES), -1)
    return np.log1p(spectra.mean(axis=2)).astype(np.float32)


class Spectrum(phoneval.System):
    name = "spectrum"
    gives = frozenset({"phones", "hidden_states", "answers"})

    def identity(self):
        return {"revision": "1"}

    def transcribe(self, clips):
        loudest = (_bands(clip.audio).argmax(axis=1) for clip in clips)
        return [phoneval.Prediction("".join(PHONES[band] for band in each)) for each in loudest]

    def hidden_states(self, clips, layer):
        return [_bands(clip.audio)[None] for clip in clips]

    def answer(self, clips, prompt):
        classes = (int(_bands(clip.audio).sum(axis=0).argmax()) for clip in clips)
        return [phoneval.Prediction(json.dumps({"class_id": each})) for each in classes]
