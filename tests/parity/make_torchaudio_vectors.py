"""Writes tests/stored/torchaudio.npz. torch is too heavy for the test environment, so its results are stored.

Run it from the checkout, with torch 2.9.1 and torchaudio 2.9.1: python -m tests.parity.make_torchaudio_vectors
"""

import json
from pathlib import Path

import numpy as np
import torch
import torchaudio
from torchaudio import transforms

from tflite_mel.signals import speech_like

GRID = [
    {},
    {"n_fft": 512, "win_length": 400, "hop_length": 160, "f_min": 50, "f_max": 7000},
    {"n_fft": 511, "win_length": 300, "sample_rate": 11025},
    {"n_fft": 1024, "hop_length": 256, "norm": "slaney", "mel_scale": "slaney", "power": 1},
    {"center": False, "win_length": 301, "window_fn": "hamming_window"},
    {"pad_mode": "constant", "pad": 37, "window_fn": "blackman_window", "wkwargs": {"periodic": False}},
    {"pad_mode": "replicate", "window_fn": "kaiser_window", "wkwargs": {"periodic": True, "beta": 7}},
    {"center": False, "pad": 100, "window_fn": "bartlett_window", "hop_length": 450},
    {"normalized": True, "win_length": 321},
    {"normalized": "frame_length", "win_length": 321, "power": 1},
]
GRID = [{"n_mels": 24, **arguments} if arguments else arguments for arguments in GRID]

audio = speech_like(16000, 4000)
x = torch.from_numpy(audio)
vectors = {}
for index, arguments in enumerate(GRID):
    window = getattr(torch, arguments.get("window_fn", "hann_window"))
    vectors[f"mel_{index}"] = transforms.MelSpectrogram(**{**arguments, "window_fn": window})(x)

sizes = {"n_mels": 24}
decibels = transforms.AmplitudeToDB()(transforms.MelSpectrogram(**sizes)(x))
emphasised = torchaudio.functional.preemphasis(x, 0.97)
vectors |= {
    "db": decibels,
    "db_magnitude": transforms.AmplitudeToDB("magnitude", top_db=40)(transforms.MelSpectrogram(**sizes, power=1)(x)),
    "mfcc": transforms.MFCC(n_mfcc=13, melkwargs=sizes)(x),
    "mfcc_log_mels": transforms.MFCC(n_mfcc=13, norm=None, log_mels=True, melkwargs=sizes)(x),
    "deltas": transforms.ComputeDeltas()(transforms.ComputeDeltas()(decibels)),
    "preemphasis": transforms.AmplitudeToDB()(transforms.MelSpectrogram(**sizes)(emphasised)),
    "kaldi": torchaudio.compliance.kaldi.fbank(x[None], snip_edges=False, subtract_mean=True).T,
}
np.savez_compressed(
    Path(__file__).parents[1] / "stored" / "torchaudio.npz",
    audio=audio,
    grid=json.dumps(GRID),
    versions=f"torch {torch.__version__}, torchaudio {torchaudio.__version__}",
    **{name: vector.numpy().T for name, vector in vectors.items()},
)
