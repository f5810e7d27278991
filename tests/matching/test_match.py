"""`match` on features from librosa, tf.signal and kaldi-native-fbank. benchmarks/matching.py tries a hundred."""

import librosa
import numpy as np
import pytest
import soundfile
from transformers import WhisperFeatureExtractor

from tests.front_ends import gives_the_same, random_front_end
from tests.kaldi import kaldi
from tests.support import assert_same_in_range, assert_same_levels, recordings
from tflite_mel import MelError, Spec, preset
from tflite_mel.converters import match
from tflite_mel.converters.matching.evidence import Evidence
from tflite_mel.files.features import load_features
from tflite_mel.ir.layout import Layout
from tflite_mel.reference.driver import reference_features


def clips(rate=16000):
    """Two recordings of different lengths, at 16 bits."""
    first, second = (np.round(recordings(rate)[f"speech-{n}"] * 32768) / 32768 for n in (1, 2))
    return first[: 3 * rate], second[: 2 * rate + 77]


AUDIO, OTHER = clips()


def mel(audio, **changes):
    return librosa.feature.melspectrogram(
        y=audio, **{"sr": 16000, "n_fft": 512, "hop_length": 200, "n_mels": 40, **changes}
    )


def found_in(features, audio=AUDIO, **options):
    return match(audio, features, sample_rate=16000, **options)


@pytest.mark.slow
@pytest.mark.parametrize("seed", [2, 3, 4, 7, 36, 47])
def test_a_random_front_end_is_recovered(seed):
    front_end = random_front_end(seed)
    first, second = clips(front_end.sample_rate)
    found = match(first, front_end(first), sample_rate=front_end.sample_rate)
    assert found.matched
    assert gives_the_same(found.spec, front_end, second)


@pytest.mark.slow
def test_unusual_values_come_back_as_they_were_typed():
    options = {"n_fft": 700, "win_length": 613, "hop_length": 171, "window": "hamming", "pad_mode": "reflect"}
    features = np.log10(mel(AUDIO, **options, n_mels=47, fmin=37.5, fmax=6543, htk=True, power=1) + 3e-4)
    found = found_in((features + 2.5) / 1.7)
    spec = found.spec
    assert (found.matched, found.undetermined) == (True, {})
    assert (spec.fourier.n_fft, spec.frames.length, spec.frames.hop, spec.frames.pad_mode) == (
        700,
        613,
        171,
        "reflect",
    )
    assert (spec.mel.fmin, spec.mel.fmax, spec.log.offset, spec.log.base) == (37.5, 6543, 3e-4, 10)
    assert (spec.standard.mean, spec.standard.std) == (-2.5, 1.7)


def by_clip(x):
    return (x - x.mean(1, keepdims=True)) / x.std(1, keepdims=True)


BANDS = np.linspace(1, 3, 40)[:, None]
WHOLE_CLIP = {
    "under its maximum": lambda y: librosa.power_to_db(mel(y), ref=np.max, top_db=55),
    "peak normalised": lambda y: np.log(mel(y / abs(y).max()) + 1e-5),
    "standardised by itself": lambda y: by_clip(np.log(mel(y) + 1e-4)),
    "standardised by a corpus": lambda y: (np.log(mel(y) + 1e-4) + BANDS**2) / BANDS,
    "padded to 4 s": lambda y: np.log(mel(librosa.util.fix_length(y, size=64000)) + 1e-4),
    "padded to 300 frames": lambda y: librosa.util.fix_length(np.log(mel(y) + 1e-4), size=300),
    "no mel": lambda y: np.log(abs(librosa.stft(y, n_fft=256, hop_length=200)) + 1e-3),
    "no log": lambda y: 1000 * mel(y, power=1),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", WHOLE_CLIP)
def test_what_depends_on_the_clip_is_told_from_what_does_not(name):
    found = found_in(WHOLE_CLIP[name](AUDIO))
    assert found.matched
    assert_same_in_range(reference_features(OTHER / 3, found.spec), WHOLE_CLIP[name](OTHER / 3))


def test_presets_are_found_at_their_own_rate_and_length(tmp_path):
    soundfile.write(path := tmp_path / "a.wav", clips(22050)[0], 22050)
    audio = librosa.load(path, sr=16000)[0]
    found = match(path, kaldi(audio, num_mel_bins=80).astype(np.float32))
    assert (found.preset, found.spec) == ("kaldi-fbank", preset("kaldi-fbank"))
    found = match(path, WhisperFeatureExtractor()(audio, sampling_rate=16000).input_features[0])
    assert (found.preset, found.spec) == ("whisper-input", preset("whisper-input"))
    found = match(path, WhisperFeatureExtractor(chunk_length=10)(audio, sampling_rate=16000).input_features[0])
    assert (found.preset, found.spec) == ("whisper", preset("whisper").replace({"waveform.samples": 160000}))


@pytest.mark.parametrize(
    "pin",
    [
        pytest.param({}, marks=pytest.mark.slow),
        {"sample_rate": 8000, "known": {"frames.hop": 80, "log.floor": "1e-20"}},
    ],
)
def test_the_rate_is_found_or_pinned(tmp_path, pin):
    soundfile.write(path := tmp_path / "a.wav", clips(11025)[0], 11025)
    features = np.log(mel(librosa.load(path, sr=8000)[0], sr=8000, n_fft=256, hop_length=80))
    found = match(path, features, **pin)
    assert (found.matched, found.spec.sample_rate, found.spec.frames.hop) == (True, 8000, 80)
    assert (found.spec.log.floor == 1e-20) == ("log.floor" not in found.undetermined) == bool(pin)


def with_deltas(x):
    return np.vstack([x, librosa.feature.delta(x, width=7), librosa.feature.delta(x, width=7, order=2)])


HABITS = {
    "sr left out": lambda y: librosa.power_to_db(librosa.feature.melspectrogram(y=y, n_fft=512, hop_length=160)),
    "librosa's pre-emphasis": lambda y: np.log(mel(librosa.effects.preemphasis(y)) + 1e-6),
    "deltas": lambda y: with_deltas(np.log(mel(y, n_mels=20) + 1e-5)),
    "empty bands": lambda y: np.log(mel(y, n_fft=400, n_mels=128, htk=True, norm=None, pad_mode="reflect") + 1e-6),
}


@pytest.mark.filterwarnings("ignore:Empty filters")
@pytest.mark.parametrize("name", HABITS)
def test_what_people_really_write(name):
    # Cut in mid-sound, so that the first sample matters.
    first, second = (clip[abs(clip[:16000]).argmax() :] for clip in (AUDIO, OTHER))
    found = found_in(HABITS[name](first), first)
    assert found.matched
    assert_same_in_range(reference_features(second, found.spec), HABITS[name](second))


@pytest.mark.slow
def test_librosas_own_rate_is_found_though_the_files_is_lower(tmp_path):
    soundfile.write(path := tmp_path / "a.wav", AUDIO, 16000)
    found = match(path, librosa.feature.mfcc(y=librosa.load(path)[0], n_mfcc=13))
    assert (found.matched, found.spec.sample_rate, found.spec.mel.bands) == (True, 22050, 128)


def test_linear_bands_beside_an_energy_are_no_match():
    found = found_in(kaldi(AUDIO, use_energy=True, use_log_fbank=False), known={"frames.hop": 160})
    assert not found.matched


@pytest.mark.slow
def test_what_the_clip_does_not_show_is_named():
    quiet_ends = np.pad(AUDIO, 600)
    found = found_in(kaldi(quiet_ends, snip_edges=False).astype(np.float32), quiet_ends)
    assert (found.matched, list(found.undetermined)) == (True, ["frames.pad_mode"])
    assert found.spec.log.floor == 2**-23
    found = found_in(kaldi(AUDIO, snip_edges=False).astype(np.float32))
    assert (found.matched, list(found.undetermined)) == (True, ["log.floor"])


def test_rounded_features_still_match():
    found = found_in(librosa.power_to_db(mel(AUDIO)).astype(np.float16))
    assert found.matched
    assert_same_levels(reference_features(OTHER, found.spec), librosa.power_to_db(mel(OTHER)), 1)


@pytest.mark.slow
@pytest.mark.parametrize(
    "features",
    [
        np.random.default_rng(0).normal(size=(298, 64)),
        np.random.default_rng(0).exponential(size=(40, 241)),
        np.log(mel(librosa.util.fix_length(OTHER, size=len(AUDIO), mode="wrap")) + 1e-6),
        np.log(mel(AUDIO[::-1]) + 1e-6),
        np.ones((100, 40)),
    ],
    ids=["normal", "exponential", "another clip", "backwards", "constant"],
)
def test_unrelated_features_do_not_match(features):
    found = found_in(features)
    assert not found.matched
    assert found.hints


@pytest.mark.slow
def test_a_near_miss_is_no_match_until_the_tolerance_allows_it():
    features = librosa.power_to_db(mel(AUDIO)) + np.random.default_rng(0).uniform(-0.05, 0.05, (40, 241))
    found = found_in(features, known={"window.kind": "hann", "fourier.n_fft": 512})
    assert (found.matched, found.spec.frames.hop) == (False, 200)
    assert 0.04 < found.error < 0.1
    assert found_in(features, tolerance=0.1).matched


def test_a_log_that_is_nearly_level_does_not_pass_for_other_features():
    evidence = Evidence(AUDIO, 16000, load_features(mel(AUDIO, window="hamming").T), None, Layout())
    linear = Spec.from_librosa(sr=16000, n_fft=512, hop_length=200, n_mels=40)
    flat = {"standard": {"mean": np.log(1e7), "std": 1e-7}}
    assert evidence.agrees(linear.replace({"window.kind": "hamming"}).with_log(offset=1e7).replace(flat))
    assert not evidence.agrees(linear.with_log(offset=1e7).replace(flat))


def stretch(x, axis=None):
    return (x - x.min(axis, keepdims=True)) / np.ptp(x, axis, keepdims=True)


STRETCHED = {
    "from 0 to 1": lambda y: stretch(np.log(mel(y) + 1e-6)),
    "decibels as a picture": lambda y: 255 * stretch(librosa.power_to_db(mel(y), top_db=None)),
    "each band": lambda y: 2 * stretch(np.log(mel(y) + 1e-4), 1) - 1,
    "MFCC": lambda y: stretch(librosa.feature.mfcc(S=np.log(mel(y) + 1e-4), n_mfcc=13)),
    "no log": lambda y: stretch(mel(y, power=1)),
}


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.slow] * bool(n)) for n, name in enumerate(STRETCHED)]
)
def test_features_stretched_between_the_clips_extremes(name):
    found = found_in(STRETCHED[name](AUDIO))
    assert found.matched
    assert "stretch" in found.spec.stages_by_key
    assert_same_in_range(reference_features(OTHER / 3, found.spec), STRETCHED[name](OTHER / 3))


@pytest.mark.slow
def test_a_known_stretch_is_held_to():
    features = STRETCHED["from 0 to 1"](AUDIO)
    assert found_in(features, known={"stretch.epsilon": 1e-9}).spec.stages_by_key["stretch"].epsilon == 1e-9
    assert not found_in(features, known={"stretch.high": 2}).matched


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"sample_rate": None}, "needs its rate"),
        ({"sample_rate": -1}, "sample_rate"),
        ({"known": {"frames.hopp": 160}}, "Did you mean 'hop'"),
        ({"known": {"frames.hop": 0}}, "frames.hop"),
        ({"known": ["frames.hop"]}, "must map"),
        ({"tolerance": 0}, "above 0"),
        ({"features": np.zeros((3, 100, 40))}, "one clip's features"),
        ({"features": np.zeros(400)}, "one clip's features"),
        ({"audio": np.zeros(0, np.float32)}, "a clip of 1 to"),
    ],
)
def test_bad_input(options, words):
    with pytest.raises(MelError, match=words):
        match(**{"audio": AUDIO, "features": np.zeros((100, 40)), "sample_rate": 16000, **options})
