import inspect
import random

import librosa
import numpy as np
import pytest
import scipy.signal

from tests.oracles import assert_preset_matches, clips
from tests.support import (
    LN_MAGNITUDE,
    assert_same_in_range,
    assert_same_levels,
    assert_same_linear,
    level_errors,
    model,
    recordings,
    voice,
)
from tflite_mel import Extractor, MelError, MelWarning, Spec
from tflite_mel.converters import convert

SPEECH = {"sr": 16000, "n_fft": 512, "hop_length": 160, "win_length": 400, "n_mels": 40}


def mel(audio, **arguments):
    return librosa.feature.melspectrogram(y=audio.astype(np.float64), dtype=np.float64, **arguments)


def reflected(audio, rate, n_fft, hop, bands, fmin, fmax, **more):
    return mel(
        audio, sr=rate, n_fft=n_fft, hop_length=hop, n_mels=bands, fmin=fmin, fmax=fmax, pad_mode="reflect", **more
    )


def hifigan(audio):
    spectrum = librosa.stft(np.pad(audio.astype(np.float64), 384, "reflect"), n_fft=1024, hop_length=256, center=False)
    bank = librosa.filters.mel(sr=22050, n_fft=1024, n_mels=80, fmax=8000)
    return np.log(np.maximum(bank @ np.sqrt(abs(spectrum) ** 2 + 1e-9), 1e-5))


PRESETS = {
    "onsets-frames": (lambda x: librosa.power_to_db(reflected(x, 16000, 2048, 512, 229, 30, 8000, htk=True)), 1),
    "panns": (lambda x: librosa.power_to_db(reflected(x, 32000, 1024, 320, 64, 50, 14000), top_db=None), 1),
    "clap": (lambda x: librosa.power_to_db(reflected(x, 48000, 1024, 480, 64, 50, 14000), top_db=None), 1),
    "tacotron2": (
        lambda x: np.log(np.maximum(reflected(x, 22050, 1024, 256, 80, 0, 8000, power=1), 1e-5)),
        LN_MAGNITUDE,
    ),
    "hifigan": (hifigan, LN_MAGNITUDE),
}


@pytest.mark.parametrize("name", PRESETS)
def test_preset(name):
    oracle, db_per_unit = PRESETS[name]
    extractor = Extractor(model(name))
    for audio in recordings(extractor.sample_rate).values():
        assert_same_levels(extractor(audio), oracle(audio).T, db_per_unit)


@pytest.mark.parametrize("name", ["hifigan", "tacotron2"])
def test_input_preset(name):
    oracle, db_per_unit = PRESETS[name]
    assert_preset_matches(f"{name}-input", oracle, lengths=[1025, 1279, 1280], db_per_unit=db_per_unit, seconds=3)


def test_clap_input_preset():
    def oracle(audio):
        repeated = np.tile(audio, max(1, 480000 // len(audio)))
        return PRESETS["clap"][0](librosa.util.fix_length(repeated, size=480000)).T[None]

    assert_preset_matches("clap-input", oracle, lengths=[700, 240000, 240001, 480000, 480001], db_per_unit=1, seconds=3)


def test_mlperf_anomaly_preset():
    extractor, shortest = Extractor(model("mlperf-anomaly")), 249 * 512
    for clip in clips(16000, [shortest, shortest + 511, 160000], seconds=10):
        audio = np.resize(clip, max(len(clip), shortest))
        levels = 10 * np.log10(reflected(audio, 16000, 1024, 512, 128, 0, None) + np.finfo(float).eps).T[50:250]
        expected = np.array([levels[start : start + 5].ravel() for start in range(len(levels) - 4)])
        assert_same_levels(extractor(audio), expected, 1)
    assert expected.shape == (196, 640)


def test_constant_q_preset():
    converted = model("onsets-frames-cqt")
    assert len(converted.content) < 1e6
    # In a short clip, every frame is near an edge, and the low octaves are shorter than their padding.
    for audio in [*recordings().values(), voice(), voice(3000)]:
        sizes = {"hop_length": 512, "fmin": 30, "n_bins": 229, "bins_per_octave": 36}
        spectrum = librosa.cqt(audio, sr=16000, pad_mode="reflect", **sizes)
        # power_to_db of a magnitude is half its level.
        assert (
            level_errors(Extractor(converted)(audio), librosa.power_to_db(abs(spectrum)).T, 2, within=40).mean() < 0.02
        )


@pytest.mark.parametrize(
    ("fmin", "bands", "hop", "samples"), [(32.7, 84, 512, 20001), (55, 30, 256, 15359), (440, 7, 99, 9000)]
)
def test_other_constant_q_sizes(fmin, bands, hop, samples):
    stage = {"constant_q": {"hop": hop, "bands": bands, "fmin": fmin}}
    spec, audio = Spec(sample_rate=16000, stages=[stage]), voice(samples)
    expected = abs(librosa.cqt(audio, sr=16000, hop_length=hop, fmin=fmin, n_bins=bands)).T
    assert level_errors(np.log10(Extractor(convert(spec))(audio)), np.log10(expected), 20, within=40).mean() < 0.05


@pytest.mark.parametrize("seed", range(40))
def test_random_arguments(seed):
    pick = random.Random(seed)
    n_fft = pick.choice([97, 128, 255, 256, 400, 441, 512, 1000, 1024, 2048])
    length, rate = (
        pick.choice([n_fft, pick.randint(n_fft // 4, n_fft)]),
        pick.choice([8000, 11025, 16000, 22050, 44100]),
    )
    arguments = {
        "sr": rate,
        "n_fft": n_fft,
        "win_length": length,
        "hop_length": pick.choice([None, pick.randint(7, n_fft + 50)]),
        "window": pick.choice(["hann", "hamming", "blackman", ("kaiser", 8), np.bartlett(length), np.hanning]),
        "center": pick.random() < 0.7,
        "pad_mode": pick.choice(["constant", "reflect", "edge", "symmetric"]),
        "power": pick.choice([1, 2]),
        "n_mels": pick.randint(1, 128),
        "fmin": pick.choice([0, 125]),
        "fmax": pick.choice([None, rate * 0.3]),
        "htk": pick.random() < 0.5,
        "norm": pick.choice(["slaney", None, 1]),
    }
    audio = voice(pick.randint(n_fft, 12000), seed)
    extractor = Extractor(convert(Spec.from_librosa(**arguments), samples=pick.choice([None, len(audio)])))
    assert_same_linear(extractor(audio), mel(audio, **arguments).T, arguments["power"])


def test_defaults_are_librosas():
    audio = voice()
    assert_same_levels(Extractor(model(Spec.from_librosa().with_db()))(audio), librosa.power_to_db(mel(audio)).T, 1)


@pytest.mark.parametrize("options", [{"ref": np.max, "top_db": 50}, {"ref": 0.3, "amin": 1e-4, "top_db": None}])
@pytest.mark.parametrize(("power", "to_db"), [(1, librosa.amplitude_to_db), (2, librosa.power_to_db)])
def test_decibels(power, to_db, options):
    spec, audio = Spec.from_librosa(**SPEECH, power=power).with_db(**options), voice()
    assert_same_levels(Extractor(model(spec))(audio), to_db(mel(audio, **SPEECH, power=power), **options).T, 1)


@pytest.mark.parametrize(
    "options",
    [{}, {"n_mfcc": 13, "lifter": 22}, {"n_mfcc": 40, "norm": None}, {"mel_norm": None}, {"mel_norm": "slaney"}],
)
def test_mfcc(options):
    spec, audio = Spec.from_librosa(**SPEECH).with_mfcc(**options), recordings()["speech-1"]
    assert_same_in_range(Extractor(model(spec))(audio), librosa.feature.mfcc(y=audio, **SPEECH, **options).T)


def test_preemphasis():
    spec = Spec.from_librosa(**SPEECH).with_db(top_db=None)
    spec = spec.replace({"waveform.preemphasis": 0.97, "waveform.preemphasis_start": "extrapolated"})
    for audio in recordings().values():
        audio = audio[abs(audio[:-8000][:32000]).argmax() :][:8000]
        expected = librosa.power_to_db(
            mel(librosa.effects.preemphasis(audio.astype(np.float64)), **SPEECH), top_db=None
        )
        for options in ({}, {"samples": 8000}, {"stream": 160}):
            assert_same_levels(Extractor(model(spec, **options))(audio), expected.T, 1)
    with pytest.raises(MelError, match=r"no integer form of waveform\.preemphasis_start"):
        convert(spec, seconds=1, precision="int16x8")
    with pytest.raises(MelError, match="at least 2"):
        Extractor(model(spec))(np.ones(1, np.float32))


@pytest.mark.parametrize("arguments", [{}, {"n_fft": 441, "fmin": 100, "fmax": 10000}])
def test_bands_built_for_another_rate(arguments):
    arguments = {**SPEECH, "sr": 22050, **arguments}
    spec = Spec.from_librosa(**arguments).replace({"sample_rate": 16000, "mel.sample_rate": 22050})
    audio = recordings()["speech-1"]
    assert_same_linear(Extractor(model(spec))(audio), mel(audio, **arguments).T, 2)


def test_fmax_above_nyquist():
    arguments = {**SPEECH, "fmax": 11025}
    with pytest.warns(MelWarning, match="above the Nyquist frequency.*Keep it"):
        converted = convert(Spec.from_librosa(**arguments))
    assert_same_linear(Extractor(converted)(voice()), mel(voice(), **arguments).T, 2)


def defaults(function):
    parameters = inspect.signature(function).parameters.values()
    # The old name of a renamed argument has a marker in the place of a default.
    return {p.name: p.default for p in parameters if p.default is not p.empty and "DEPRECATED" not in repr(p.default)}


def test_every_argument_is_taken_at_its_own_default():
    spec, audio = Spec.from_librosa(**defaults(librosa.feature.melspectrogram) | defaults(librosa.filters.mel)), voice()
    assert spec == Spec.from_librosa()
    assert spec.with_db(**defaults(librosa.power_to_db)) == spec.with_db()
    stft = Spec.from_librosa(**defaults(librosa.stft) | {"n_fft": 512}, n_mels=None, power=1)
    assert_same_linear(Extractor(model(stft))(audio), abs(librosa.stft(audio.astype(float), n_fft=512)).T, 1)
    bare = Spec.from_librosa(**SPEECH).with_pcen(**defaults(librosa.pcen))
    assert_same_in_range(Extractor(model(bare))(audio), librosa.pcen(mel(audio, **SPEECH)).T)


def test_deltas():
    spec, audio = Spec.from_librosa(**SPEECH).with_db().replace({"deltas": {}}), voice()
    static = librosa.power_to_db(mel(audio, **SPEECH))
    for order, got in enumerate(np.split(Extractor(model(spec))(audio), 3, 1)[1:], 1):
        assert_same_in_range(got, librosa.feature.delta(static, order=order).T)


@pytest.mark.parametrize("gain", [1e-4, 1, 2**31])
@pytest.mark.parametrize(
    "options", [{}, {"gain": 0.8, "bias": 10, "power": 0.25, "time_constant": 0.06}, {"b": 0.002, "bias": 0}]
)
def test_pcen(options, gain):
    spec = Spec.from_librosa(**SPEECH, power=1).with_pcen(**options).replace({"waveform.gain": gain})
    audio = recordings()["speech-2"]
    expected = librosa.pcen(mel(audio, **SPEECH, power=1) * gain, sr=16000, hop_length=160, **options)
    assert_same_in_range(Extractor(model(spec))(audio), expected.T)


@pytest.mark.parametrize("n_fft", [512, 441, 401])
def test_linear_spectrogram(n_fft):
    spec, audio = Spec.from_librosa(n_fft=n_fft, hop_length=100, power=1, n_mels=None), voice()
    expected = abs(librosa.stft(audio.astype(np.float64), n_fft=n_fft, hop_length=100)).T
    assert_same_linear(Extractor(model(spec))(audio), expected, 1)


@pytest.mark.parametrize("length", [16, 17])
@pytest.mark.parametrize(
    "window",
    ["hann", "hamming", "blackman", "blackmanharris", "nuttall", "flattop", "bartlett", "boxcar", "cosine",
     ("kaiser", 6), ("gaussian", 3), ("tukey", 0.3), ("tukey", 0), ("tukey", 1)],
)  # fmt: skip
def test_windows(window, length):
    stage = Spec.from_librosa(window=window).window
    for periodic in (True, False):
        got = stage.model_copy(update={"periodic": periodic}).weights(length)
        np.testing.assert_allclose(got, scipy.signal.get_window(window, length, periodic), atol=1e-12)


def test_the_mean_of_mfccs_over_time():
    extractor = Extractor(model(Spec.from_librosa(**SPEECH).with_mfcc(20).replace({"mean": {}})))
    for audio in recordings().values():
        expected = librosa.feature.mfcc(y=audio, n_mfcc=20, **SPEECH).mean(1)
        assert_same_in_range(extractor(audio), expected[None])
