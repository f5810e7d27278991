"""`verify --against` names the mistakes that people make in porting librosa's features."""

import shlex

import librosa
import numpy as np
import pytest
import scipy.signal
import soundfile

from tests.support import assert_same_levels, model, recordings
from tflite_mel import Extractor, MelError, Spec
from tflite_mel.converters import verify
from tflite_mel.reference.driver import reference_features
from tflite_mel.spec import text

AUDIO = np.round(recordings()["speech-1"][8000:48000] * 32768) / 32768
OPTIONS = {"sr": 16000, "n_fft": 512, "hop_length": 160, "n_mels": 40}
SPEC = Spec.from_librosa(**OPTIONS).with_db(top_db=60)


def theirs(audio=AUDIO, ref=1.0, top_db=60, **changes):
    return librosa.power_to_db(librosa.feature.melspectrogram(y=audio, **OPTIONS | changes), ref=ref, top_db=top_db)


MISTAKES = {
    "yours are padded by reflection, this model pads with zeros": theirs(pad_mode="reflect"),
    "yours are 90.3 dB higher: the samples were not divided by 32768": theirs(AUDIO * 32768),
    "your code has no padding, this model centres frames by padding both ends": theirs(center=False),
    "your code uses the HTK mel scale, this model uses Slaney's mel scale": theirs(htk=True),
    "your code lets each band peak at 1, this model gives each band an equal area (Slaney's norm)": theirs(norm=None),
    "your code takes the magnitude, |X|, this model takes the power, |X|^2": theirs(power=1),
    "your code has a symmetric window, this model has a periodic window": theirs(window=np.hanning(512)),
    "your code uses a hamming window, this model uses a hann window": theirs(window="hamming"),
    "your code measures dB from the clip's maximum, this model measures dB from 1": theirs(ref=np.max),
    "your code does not clip under the maximum, this model clips at 60 dB under the clip's maximum": theirs(
        top_db=None
    ),
    "your code drops the last frame, this model keeps the last frame": theirs()[:, :-1],
    "your code applies a pre-emphasis of 0.97, this model applies no pre-emphasis to the signal": theirs(
        scipy.signal.lfilter([1, -0.97], 1, AUDIO)
    ),
    "your code builds its bands for 22050 Hz (was sr= left out?), this model uses the audio's rate": theirs(sr=22050),
    # These are in no list, so only a search finds them.
    "your code ends its bands at 7600 Hz, this model ends its bands at 8000 Hz": theirs(fmax=7600),
    "your code hops by 128 samples, this model hops by 160 samples": theirs(hop_length=128),
}


@pytest.mark.parametrize("cause", MISTAKES)
def test_a_mistake_is_named_and_the_flags_undo_it(cause):
    report = verify(model(SPEC), AUDIO, against=MISTAKES[cause])
    assert (report.passed, report.causes) == (False, (cause,))
    mended = SPEC.replace(text.parse_changes(shlex.split(report.flags)[1::2]))
    assert_same_levels(reference_features(AUDIO, mended), MISTAKES[cause].T, 1)


def test_several_mistakes_at_once():
    report = verify(model(SPEC), AUDIO, against=theirs(AUDIO * 32768, htk=True, win_length=400, pad_mode="reflect"))
    assert report.changes == {
        "waveform.gain": 32768,
        "frames.length": 400,
        "frames.pad_mode": "reflect",
        "mel.scale": "htk",
    }


@pytest.mark.slow
def test_another_logarithm_is_one_cause_and_the_flags_swap_the_stages():
    features = np.log(librosa.feature.melspectrogram(y=AUDIO, **OPTIONS) + 1e-3)
    report = verify(model(SPEC), AUDIO, against=features)
    assert report.causes == (
        "your code takes the natural log (offset 0.001), this model takes decibels (10 log10, floor 1e-10)",
    )
    mended = SPEC.replace(text.parse_changes(shlex.split(report.flags)[1::2]))
    assert mended == Spec.from_librosa(**OPTIONS).with_log(offset=1e-3)


def test_a_usual_mistake_is_named_whatever_other_stages_there_are():
    spec = SPEC.replace({"stack": {"frames": 2}})
    features = reference_features(AUDIO, spec.replace({"mel.scale": "htk"}))
    assert verify(model(spec), AUDIO, against=features).changes == {"mel.scale": "htk"}


def test_librosas_own_preemphasis():
    audio, spec = AUDIO[abs(AUDIO).argmax() :], SPEC.replace({"waveform.preemphasis": 0.97})
    report = verify(model(spec), audio, against=theirs(librosa.effects.preemphasis(audio)))
    assert report.changes == {"waveform.preemphasis_start": "extrapolated"}
    assert "librosa.effects.preemphasis" in report.causes[0]


@pytest.mark.slow
def test_a_stretch_is_named_and_the_flags_add_it():
    features = (theirs(top_db=None) - theirs(top_db=None).min()) / np.ptp(theirs(top_db=None))
    spec = SPEC.replace({"db.top_db": None})
    report = verify(model(spec), AUDIO, against=features)
    assert report.causes == ("your code maps the clip's lowest and highest values to 0 and 1, this model does not",)
    mended = spec.replace(text.parse_changes(shlex.split(report.flags)[1::2]))
    np.testing.assert_allclose(reference_features(AUDIO, mended), features.T, atol=1e-5)


def test_mistakes_outside_the_front_end(tmp_path):
    stereo = np.column_stack([AUDIO, AUDIO[::-1]])
    soundfile.write(path := tmp_path / "a.wav", stereo, 16000)
    soundfile.write(slow := tmp_path / "b.wav", AUDIO, 22050)
    for audio, features, words in [
        (AUDIO, theirs()[::-1], "highest band first"),
        (AUDIO, theirs().reshape(-1, 40), "reshaped where they needed transposing"),
        (path, theirs(), "channel 0 alone"),
        (path, theirs(stereo.ravel()), "interleaved"),
        (slow, theirs(), "not resampled: the file's 22050 Hz were taken for 16000 Hz"),
        (AUDIO, np.random.default_rng(0).normal(size=(251, 40)), "do not follow this audio"),
    ]:
        report = verify(model(SPEC), audio, against=features)
        assert not report.passed
        assert words in report.causes[-1]


def test_another_floor_fails_even_below_the_scored_cells():
    audio, spec = np.pad(AUDIO, 2000), Spec.from_librosa(**OPTIONS).with_log(floor=1e-20)
    features = np.log(np.maximum(librosa.feature.melspectrogram(y=audio, **OPTIONS), 1e-12))
    report = verify(model(spec), audio, against=features)
    assert report.causes == ("your code has a floor of 1e-12, this model has a floor of 1e-20",)


@pytest.mark.parametrize(
    "features",
    [theirs(), theirs().T, theirs().T[None, :, :, None], theirs().T.ravel(), theirs().ravel(), theirs().astype("f2")],
    ids=["bands first", "time first", "batch and channel", "flat", "flat, bands first", "float16"],
)
def test_the_same_features_pass_in_any_layout(features):
    assert verify(model(SPEC), AUDIO, against=features).passed


def test_fixed_length_and_quantized_models():
    fixed = model("yamnet", samples=16000, precision="int16x8")
    extractor = Extractor(fixed)
    assert verify(fixed, AUDIO, against=reference_features(AUDIO, fixed.spec)).passed
    assert verify(fixed, AUDIO, against=extractor.clips(AUDIO)).passed
    assert verify(fixed, AUDIO[:9000], against=extractor(AUDIO[:9000])).passed
    report = verify(fixed, AUDIO[:9000], against=reference_features(AUDIO[:9000], fixed.spec))
    assert "takes the audio at its own length" in report.causes[0]


def test_it_takes_one_recording():
    for audio in (None, [AUDIO, AUDIO]):
        with pytest.raises(MelError, match="one recording"):
            verify(model(SPEC), audio, against=theirs())
