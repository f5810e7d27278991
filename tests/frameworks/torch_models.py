"""Small PyTorch modules with a front end inside, written as people write them. All take audio at 8 kHz."""

import librosa
import numpy as np
import torch
import torch.nn.functional as F
import torchaudio
import torchaudio.transforms as T
from torch import nn

from tflite_mel import Spec
from tflite_mel.torch import FrontEnd

RATE = 8000


def mel(bands=16, hop=128):
    return T.MelSpectrogram(RATE, n_fft=256, hop_length=hop, n_mels=bands)


def pooled_head(channels, axes=1):
    return [(nn.AdaptiveAvgPool1d if axes == 1 else nn.AdaptiveAvgPool2d)(1), nn.Flatten(), nn.Linear(channels, 3)]


def sequential_cnn():
    """It takes [batch, 1, samples], and its dense layer fits only clips of about one second."""
    layers = [nn.BatchNorm2d(1), nn.Conv2d(1, 4, 3), nn.BatchNorm2d(4), nn.ReLU(), nn.MaxPool2d(2), nn.Dropout(0.5)]
    return nn.Sequential(mel(), T.AmplitudeToDB(), *layers, nn.Flatten(), nn.Linear(4 * 7 * 30, 3), nn.Softmax(1))


class TemporalCnn(nn.Module):
    def __init__(self):
        super().__init__()
        self.mel, self.mask, self.deltas = mel(), T.TimeMasking(10), T.ComputeDeltas()
        self.register_buffer("mean", torch.linspace(-3, -6, 16)[:, None])
        self.first, self.second = nn.Conv1d(16, 8, 3), nn.Conv1d(8, 8, 3, dilation=2)
        self.head = nn.Sequential(*pooled_head(8), nn.LogSoftmax(-1))

    def forward(self, audio):
        x = (torch.log(self.mel(audio) + 1e-6) - self.mean) / 3
        if self.training:
            x = self.mask(x)
        x = F.relu(self.first(x), inplace=True)
        return self.head(x[..., 4:] + self.second(x).relu())


class FunctionalRecurrent(nn.Module):
    """It gives its scores and an embedding, from hand-written features that it normalises by the clip."""

    def __init__(self):
        super().__init__()
        self.gru, self.lstm = nn.GRU(33, 6, 2, batch_first=True), nn.LSTM(6, 4, bidirectional=True)
        self.out = nn.Linear(8, 3)

    def forward(self, audio):
        x = torch.stft(audio, 64, 400, window=torch.hann_window(64), return_complex=True).abs().log1p()
        x = (x - x.mean((1, 2), keepdim=True)) / (x.std((1, 2), keepdim=True) + 1e-5)
        x, _ = self.gru(x.permute(0, 2, 1), audio.new_zeros(2, audio.size(0), 6))
        _, (last, _) = self.lstm(x.transpose(0, 1))
        embedding = torch.cat([last[0], last[1]], 1)
        return {"scores": self.out(embedding), "embedding": embedding}


class Transformer(nn.Module):
    """Its positions change along time, so the front end that adds them is for one length."""

    def __init__(self):
        super().__init__()
        self.mfcc = T.MFCC(RATE, 12, melkwargs={"n_fft": 256, "n_mels": 20})
        self.norm, self.positions = nn.LayerNorm(12), nn.Parameter(torch.randn(1, 100, 12))
        self.token = nn.Parameter(torch.randn(1, 1, 12))
        self.encoder = nn.TransformerEncoder(nn.TransformerEncoderLayer(12, 2, 16, batch_first=True), 1)
        self.out = nn.Linear(12, 3)

    def forward(self, audio):
        x = self.norm(self.mfcc(audio).transpose(1, 2))
        x = torch.cat([self.token.expand(len(x), -1, -1), x + self.positions[:, : x.shape[1]]], 1)
        return self.out(self.encoder(x)[:, 0])


def own_layer():
    spec = Spec.from_torchaudio(sample_rate=RATE, n_fft=256, hop_length=128, n_mels=16).with_log(offset=1e-6)
    layers = [nn.Conv2d(1, 4, 3, padding=1), nn.ReLU(), *pooled_head(4, axes=2)]
    return nn.Sequential(FrontEnd(spec), nn.Unflatten(1, (1, -1)), *layers)


class KaldiStatistics(nn.Module):
    """It takes one clip's [samples] of any length, since its network sees only statistics."""

    def __init__(self):
        super().__init__()
        self.dense = nn.Sequential(nn.Linear(46, 8), nn.Tanh(), nn.Linear(8, 3))

    def forward(self, audio):
        x = torchaudio.compliance.kaldi.fbank(audio[None] * 32768, sample_frequency=RATE)
        return self.dense(torch.cat([x.mean(0), x.std(0)]) / 10)


class FrozenDft(nn.Module):
    """Its DFT and its mel bank are frozen parameters, and its first layers are side by side."""

    def __init__(self):
        super().__init__()
        self.real, self.imaginary = (nn.Conv1d(1, 65, 128, 64, bias=False).requires_grad_(False) for _ in range(2))
        basis = torch.fft.rfft(torch.diag(torch.hann_window(128))).T[:, None]
        self.real.weight.data, self.imaginary.weight.data = basis.real.contiguous(), basis.imag.contiguous()
        self.bank = nn.Parameter(torchaudio.functional.melscale_fbanks(65, 0, 4000, 12, RATE), requires_grad=False)
        self.narrow, self.wide, self.out = nn.Conv1d(12, 4, 1), nn.Linear(12, 4), nn.Linear(8, 3)

    def forward(self, audio):
        x = audio[:, None]
        x = ((self.real(x) ** 2 + self.imaginary(x) ** 2).transpose(1, 2) @ self.bank).clamp(min=1e-6).log10()
        return self.out(torch.cat([self.narrow(x.transpose(1, 2)).amax(2), self.wide(x).mean(1)], 1)).sigmoid()


class Around(nn.Module):
    """A small network, after whatever `features(self, audio)` gives as [batch, 16, frames]."""

    def __init__(self, features, scores=lambda x: x):
        super().__init__()
        self.mel, self.features, self.scores = mel(), features, scores
        self.net = nn.Sequential(nn.Conv1d(16, 4, 3), nn.ReLU(), *pooled_head(4))

    def forward(self, audio):
        return self.scores(self.net(self.features(self, audio)))


def through_librosa():
    def features(_, audio):
        power = librosa.feature.melspectrogram(y=audio[0].numpy(), sr=RATE, n_fft=256, hop_length=128, n_mels=16)
        return torch.from_numpy(librosa.power_to_db(power, ref=np.max))[None] / 40

    return Around(features)


def trained(make):
    """Returns a module in training mode, whose batch norms have statistics of their own."""
    torch.manual_seed(0)
    module = make()
    for layer in module.modules():
        if isinstance(layer, nn.BatchNorm1d | nn.BatchNorm2d):
            layer.running_mean.uniform_(-2, 0)
            layer.running_var.uniform_(20, 30)
    return module
