"""PyTorch front ends as people write them, each with what is expected of its Spec."""

from dataclasses import dataclass

import librosa
import numpy as np
import soundfile
import torch
import torchaudio
import torchaudio.transforms as T
from torch import from_numpy, nn
from torch.nn import functional as F
from torchaudio.compliance import kaldi

from tflite_mel.torch import FrontEnd

RATE = 16000
SIZES = {"n_fft": 512, "hop_length": 160}
MEL = T.MelSpectrogram(RATE, n_mels=24, **SIZES)
BANK = from_numpy(librosa.filters.mel(sr=RATE, n_fft=400, n_mels=40))
SPECTRUM = "frames window fourier"


@dataclass(frozen=True)
class Sample:
    function: object
    #: The names of the Spec's stages, where they matter.
    stages: str | None = None
    #: "array", "path", or the number of axes of a tensor.
    takes: object = 1
    seconds: float | None = None
    #: For logs that reach further down than float32 does. They are held to the limit in dB.
    db_per_unit: float | None = None


SAMPLES = {}


def sample(stages=None, **expected):
    def register(function):
        SAMPLES[function.__name__] = Sample(function() if isinstance(function, type) else function, stages, **expected)
        return function

    return register


def log_mel(x):
    return (MEL(x) + 1e-6).log()


def trained(module):
    generator = torch.Generator().manual_seed(0)
    for values in module.state_dict().values():
        if values.is_floating_point():
            values.copy_(0.5 + torch.rand(values.shape, generator=generator))
    return module


# torchaudio's transforms

SAMPLES |= {
    "default_mel": Sample(T.MelSpectrogram(), f"{SPECTRUM} mel output", 1),
    "default_mel_in_db": Sample(nn.Sequential(T.MelSpectrogram(), T.AmplitudeToDB())),
    "slaney_mel": Sample(
        nn.Sequential(
            T.MelSpectrogram(RATE, 1024, 800, 200, 50, 7600, n_mels=80, power=1, norm="slaney", mel_scale="slaney"),
            T.AmplitudeToDB("magnitude", top_db=80),
        ),
        f"{SPECTRUM} mel db output",
        1,
    ),
    "padded_spectrogram": Sample(T.Spectrogram(321, pad=40, window_fn=torch.hamming_window, normalized=True)),
    "uncentred_spectrogram": Sample(T.Spectrogram(512, 401, center=False, normalized="frame_length")),
    "kaiser": Sample(
        T.Spectrogram(256, window_fn=torch.kaiser_window, wkwargs={"periodic": True, "beta": 8.0}, power=0.6)
    ),
    "mfcc": Sample(T.MFCC(RATE, 13, melkwargs={"n_mels": 40, **SIZES}), f"{SPECTRUM} mel db mfcc output", 1),
    "mfcc_of_logs": Sample(T.MFCC(RATE, 20, norm=None, log_mels=True, melkwargs={"n_mels": 40})),
    "lfcc": Sample(T.LFCC(RATE, 30, n_lfcc=12, speckwargs=SIZES)),
    "centroid": Sample(T.SpectralCentroid(RATE)),
    "in_steps": Sample(
        nn.Sequential(T.Resample(RATE, RATE), T.Preemphasis(), T.Spectrogram(), T.MelScale(32), T.AmplitudeToDB()),
        f"waveform {SPECTRUM} mel db output",
        1,
    ),
    "volume": Sample(nn.Sequential(T.Vol(6, "db"), MEL)),
    "our_own_layer": Sample(FrontEnd("yamnet"), f"{SPECTRUM} mel log", 1),
}


@sample()
def product_added(x):
    return torch.addcmul(features := log_mel(x), features, torch.linspace(0, 1, len(features))[:, None], value=0.5)


@sample(f"{SPECTRUM} mel log deltas output")
def deltas(x):
    first = T.ComputeDeltas()(features := log_mel(x))
    return torch.cat([features, first, torchaudio.functional.compute_deltas(first)])


@sample()
def deltas_across_the_bands(x):
    return torchaudio.functional.compute_deltas(log_mel(x).T, 4, "reflect")


@sample()
def sliding_mean(x):
    return T.SlidingWindowCmn(60, 20)(log_mel(x).T)


@sample()
def centred_sliding_mean(x):
    return torchaudio.functional.sliding_window_cmn(log_mel(x).mT, 31, center=True)


@sample(seconds=1)
def sliding_window_longer_than_the_clip(x):
    return T.SlidingWindowCmn(center=True)(log_mel(x).T)


# Kaldi


@sample(f"waveform {SPECTRUM} mel log", takes=2)
def fbank(waveform):
    return kaldi.fbank(waveform * (1 << 15), num_mel_bins=80)


@sample(takes="array")
def ast(audio):
    waveform = torch.from_numpy(audio).unsqueeze(0)
    bank = kaldi.fbank(waveform - waveform.mean(), htk_compat=True, window_type="hanning", num_mel_bins=128)
    missing = 256 - bank.shape[0]
    bank = nn.ZeroPad2d((0, 0, 0, missing))(bank) if missing > 0 else bank[:256, :]
    return ((bank + 4.2677393) / (4.5689974 * 2)).numpy()


@sample()
def kaldi_mfcc(x):
    return kaldi.mfcc(x[None] * 32768, use_energy=True, snip_edges=False, subtract_mean=True, frame_length=32.0)


@sample(takes=2, db_per_unit=10 / np.log(10))
def kaldi_spectrogram(x):
    return kaldi.spectrogram(x * 32768, raw_energy=False)


@sample(takes=2)
def warped_fbank(x):
    return kaldi.fbank(x * 32768, vtln_warp=1.1, blackman_coeff=0.4, window_type="blackman")


@sample(takes=2)
def htk_mfcc(x):
    return kaldi.mfcc(x * 32768, htk_compat=True)


# torch.stft and tensor code


@sample(f"{SPECTRUM} mel db standard output", takes="array")
def like_whisper(audio):
    if not torch.is_tensor(audio):
        audio = from_numpy(audio)
    stft = torch.stft(audio, 400, 160, window=torch.hann_window(400).to(audio.device), return_complex=True)
    levels = torch.clamp(BANK @ stft[..., :-1].abs() ** 2, min=1e-10).log10()
    return (torch.maximum(levels, levels.max() - 8.0) + 4.0) / 4.0


@sample(f"{SPECTRUM} mel log output", takes=2)
def like_hifigan(y):
    if torch.min(y) < -1.0:
        print("min value is", torch.min(y))
    y = F.pad(y.unsqueeze(1), (120, 120), mode="reflect").squeeze(1)
    parts = torch.stft(y, 400, 160, 400, torch.hann_window(400), center=False, onesided=True, return_complex=False)
    return torch.log(torch.clamp(torch.matmul(BANK, torch.sqrt(parts.pow(2).sum(-1) + 1e-9)), min=1e-5))


@sample(f"{SPECTRUM} output")
def norm_of_the_parts(x):
    return torch.view_as_real(x.stft(256, window=torch.hann_window(256), return_complex=True)).norm(dim=-1)


@sample()
def parts_as_channels(x):
    return torch.view_as_real(torch.stft(x, 128, win_length=100, normalized=True, return_complex=True)).permute(2, 1, 0)


@sample(f"{SPECTRUM} log1p")
def unfolded(x):
    frames = x.unfold(0, 400, 200) * torch.hamming_window(400, periodic=False)
    return torch.fft.rfft(frames, n=512).abs().log1p()


@sample(f"waveform {SPECTRUM} mel log output", takes=2)
def mixed_down_and_fitted(signal):
    if signal.shape[0] > 1:
        signal = torch.mean(signal, dim=0, keepdim=True)
    if signal.size(1) > 24000:
        signal = signal[:, :24000]
    return log_mel(F.pad(signal, (0, 24000 - signal.shape[1])))[0]


@sample(takes="array")
def written_into_zeros(audio):
    clip, tensor = torch.zeros(20000), torch.FloatTensor(audio)[:20000]
    clip[: len(tensor)] = tensor
    return np.asarray(log_mel(clip).detach().cpu())


@sample(takes="array")
def in_place(audio):
    x = torch.tensor(audio, dtype=torch.float64).type(torch.FloatTensor)
    x /= x.abs().max().clamp_min(1e-4)
    features = MEL(x).add_(1e-3).log_()
    features[features < -5] = -5
    features **= 2
    return 1 - features.sub_(features.mean(axis=1, keepdims=True))


@sample(f"{SPECTRUM} mel log per_clip output")
def standardised(x):
    features = log_mel(x)
    return (features - features.mean(-1, keepdim=True)) / (features.std(-1, keepdim=True) + 1e-5)


@sample()
def statistics(x):
    features = log_mel(x)
    deviation, mean = torch.std_mean(features, dim=1, unbiased=False)
    return torch.cat((mean, deviation, features.max(1)[0], torch.min(features, dim=1).values, features.var(1)))


@sample()
def guarded(x):
    power = MEL(x)
    return torch.where(power > 1e-4, power, torch.tensor(1e-4)).log2().flip(0).t()[::2].contiguous()


@sample()
def picture(x):
    features = T.AmplitudeToDB(top_db=60)(MEL(x))
    features = (features - features.min()) / (features.amax() - features.amin() + 1e-6)
    return F.interpolate(features[None, None], size=(32, 48), mode="bilinear").squeeze(0).repeat(3, 1, 1)


@sample(seconds=0.5)
def flat(x):
    return log_mel(x.view(1, 8000)).flatten(1)


@sample(f"limit {SPECTRUM} mel log output")
def limited_by_tensors(x):
    return log_mel(x[: torch.minimum(torch.tensor(x.shape[-1]), torch.tensor(35 * RATE)).item()])


@sample(f"waveform {SPECTRUM} mel log output")
def repeated_when_short(x):
    return log_mel(x.repeat(-(-20000 // len(x)))[:20000])


@sample(takes="path")
def from_a_file(path):
    audio, rate = soundfile.read(path, dtype="float32")
    assert (rate, audio.ndim) == (RATE, 1)
    return torch.Tensor(librosa.power_to_db(T.MelSpectrogram(rate, n_mels=20)(torch.as_tensor(audio)).numpy()))


@sample(f"waveform {SPECTRUM} mel log output", takes="path")
def loaded_by_torchaudio(path):
    waveform, rate = torchaudio.load(path)
    assert rate == RATE
    return log_mel(torchaudio.functional.resample(waveform, rate, RATE).mean(0) * 2)


# Modules


@sample(takes=2)
class Speaker(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("taps", torch.tensor([[[-0.97, 1.0]]]))
        self.mel, self.norm, self.mask = MEL, nn.InstanceNorm1d(24), T.FrequencyMasking(8)

    def forward(self, x):
        with torch.no_grad(), torch.autocast("cpu", enabled=False):
            x = F.conv1d(F.pad(x.unsqueeze(1), (1, 0), "reflect"), self.taps).squeeze(1)
            x = self.norm((self.mel(x) + 1e-6).log())
        return self.mask(x) if self.training else x


@sample()
def stored_in_half_precision(x):
    return log_mel(x).half()


@sample(takes=2)
class Normalised(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = trained(nn.Sequential(nn.BatchNorm1d(24), nn.Dropout(), nn.AvgPool1d(2), nn.ReLU(inplace=True)))
        self.gain = nn.Parameter(torch.linspace(1, 2, 24))

    def forward(self, audio, sample_rate):
        assert sample_rate == RATE
        batch, _ = audio.shape
        return self.layers(log_mel(audio) + 8).transpose(1, 2).reshape(batch, -1, 24) * self.gain


@sample(takes=3)
class Learnt(nn.Module):
    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.filters, self.linear, self.norm = nn.Conv1d(1, 16, 64, 32, 16), nn.Linear(8, 6), trained(nn.LayerNorm(6))

    def forward(self, x):
        energies = F.max_pool2d((self.filters(x) ** 2 + 1e-3).log(), (2, 1))
        return self.norm(self.linear(energies.permute(0, 2, 1)))


@sample()
def padded_on_the_left(x):
    return log_mel(F.pad(x, (RATE - len(x), 0)))


@sample()
def halved_if_loud(x):
    if x.abs().max() > 0.5:
        x = x / 2
    return log_mel(x)


@sample()
def masks_and_medians(x):
    y = log_mel(x)
    loud = torch.where((y > y.mean()) & ~(y > 3), y, torch.zeros_like(y))
    return torch.cat(
        [y.median(1).values, loud.mean(1), (y > -5).float().mean(1), y.max(0).indices.float().mean()[None]]
    )


@sample()
def phase_and_autocorrelation(x):
    z = T.Spectrogram(power=None)(x)
    return torch.cat([torch.cos(z.angle())[:20], torch.fft.irfft(z * z.conj(), dim=0)[:20]])


REFUSED = {}
LAYER = nn.Sequential(MEL, nn.BatchNorm1d(24))


def refused(function):
    REFUSED[function.__name__] = function
    return function


@refused
def masked(x):
    return T.TimeMasking(10)(log_mel(x))  # random numbers


@refused
def dithered(x):
    return kaldi.fbank(x, dither=1.0)  # random numbers


@refused
def with_noise(x):
    return log_mel(x + 0.01 * torch.randn_like(x))  # random numbers


@sample(takes="path")
def resampled_by_torchaudio(path):
    waveform, rate = torchaudio.load(path)
    return log_mel(torchaudio.functional.resample(waveform.mean(0), rate, RATE))


@sample(takes="path")
def first_channel(path):
    waveform, _ = torchaudio.load(path)
    return log_mel(waveform[0])


@refused
def length_in_an_ordinary_tensor(x):
    is_long = torch.Tensor([len(x)])[0] > 60 * RATE  # --seconds
    return log_mel(x * 2 if is_long else x)


@refused
def in_training(x):
    return LAYER(x[None])  # Call .eval()


@refused
def unknown_layer(x):
    return nn.Sequential(MEL, nn.Mish())(x)  # torch's Mish cannot


@refused
def in_half_precision(x):
    power = MEL(x).half()  # Keep to float32
    return (power.float() + 1e-9).log()


SCRIPTED = torch.jit.script(MEL)


@refused
def scripted(x):
    return SCRIPTED(x)  # before torch.jit
