"""Fixed-point C holds the int16x8 limits, also on sounds that are harder than those of the check."""

import numpy as np
import pytest

from tests.accuracy_table import DB_PER_UNIT, assert_holds
from tests.support import level_errors, loud_seconds, model
from tflite_mel import Extractor, Spec, preset
from tflite_mel.converters import convert, verify
from tflite_mel.reference.driver import reference_features

TIME = np.arange(16000) / 16000
HARD_SOUNDS = {
    "hum": lambda speech: 0.5 * np.sin(2 * np.pi * 50 * TIME) + 0.005 * speech,
    "louder hum": lambda speech: 0.98 * np.sin(2 * np.pi * 60 * TIME) + 0.001 * speech,
    "offset": lambda speech: 0.5 + 0.005 * speech,
    "an offset near full scale": lambda speech: -0.99 + 0.001 * speech,
    "ten steps": lambda speech: 10 / 32768 * speech,
    "a tone at Nyquist": lambda speech: 0.99 * np.cos(np.pi * 16000 * TIME) + 0.005 * speech,
    "clipping": np.sign,
}


def in_fixed_point(name):
    return Extractor(model(name, seconds=1, precision="int16x8"), runtime="c")


@pytest.mark.parametrize("name", DB_PER_UNIT)
def test_recordings_at_three_gains(name):
    extractor = in_fixed_point(name)
    assert_holds(extractor, extractor.model.inputs[0], name, "int16x8")


@pytest.mark.parametrize("name", [*DB_PER_UNIT, "mlperf-kws"])
def test_hard_sounds(name):
    extractor = in_fixed_point(name)
    for sound, make in HARD_SOUNDS.items():
        for speech in loud_seconds(2, "speech").values():
            clip = extractor.model.inputs[0].rounded(make(speech[16000:]))
            got, expected = extractor(clip), reference_features(clip, extractor.spec)
            if name in DB_PER_UNIT:
                errors = level_errors(got, expected, DB_PER_UNIT[name], 60)
                assert errors.mean() <= 0.05, sound
                assert np.percentile(errors, 99) <= 0.25, sound
            else:
                assert np.percentile(abs(got - expected), 99) <= 0.01 * np.ptp(expected), sound


@pytest.mark.parametrize("n_fft", [401, 509, 2 * 521, 1155, 8192])
def test_awkward_sizes_on_the_built_in_signals(n_fft):
    spec = preset("yamnet").replace({"fourier.n_fft": n_fft})
    # The C is held to the usual limits, whether or not the 16 bits of the .tflite hold them at this size.
    converted = convert(spec, samples=2000, precision="int16x8", tolerance=1)
    assert verify(converted, runtime="c", tolerance=0.25).passed


def test_silence_gives_exactly_the_floor():
    extractor = in_fixed_point("yamnet")
    codes = extractor(np.zeros(16000, np.int16), raw=True)
    assert set(codes.ravel()) == {round(np.log(1e-3) / extractor.model.outputs[0].scale)}


TUTORIAL = [
    {"frames": {"length": 255, "hop": 128}},
    "window",
    {"fourier": {"n_fft": 256, "power": 1}},
    {"output": {"channel_axis": True}},
]


@pytest.mark.parametrize("length", ["samples", "stream"])
@pytest.mark.parametrize(
    "spec",
    [
        Spec(sample_rate=16000, stages=TUTORIAL),
        Spec(sample_rate=16000, stages=TUTORIAL).with_db(top_db=None),
        preset("yamnet").replace({"log": None, "pcen": {"smoothing": 0.04}}),
    ],
    ids=["spectrogram", "spectrogram in dB", "PCEN"],
)
def test_plain_spectrograms_and_pcen(spec, length):
    converted = convert(spec, precision="int16x8", **{length: 16000 if length == "samples" else spec.frames.hop})
    speech = loud_seconds(2)["speech-1"][16000:]
    for audio in (loud_seconds(1), {name: make(speech) for name, make in HARD_SOUNDS.items()}):
        report = verify(converted, audio, runtime="c")
        assert report.passed, report
