"""What the PyTorch and JAX layers are both held to."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from tests.docs import reference_of
from tests.examples import CLIPS, EXAMPLES, example_spec, random_spec
from tests.support import assert_same_in_range, recordings
from tflite_mel import MelError, preset
from tflite_mel.converters.verification.scoring import compare, unit_of
from tflite_mel.reference.driver import nearest_reference, reference_features

SPECS = {
    **{f"{name}-{number}": (example_spec, name, number) for name, number in EXAMPLES},
    **{f"random-{seed}": (random_spec, seed) for seed in range(30)},
}
WITH_GRADIENTS = ["yamnet", "whisper", "kaldi-mfcc", "nemo", "mlperf-kws", "onsets-frames-cqt"]
#: Audio that no layer takes, and what the error says.
REFUSED = [
    (np.zeros((2, 1, 6007), np.float32), r"not \[2, 1, 6007\].*channel axis"),
    (np.zeros((2, 6007), np.int32), "int16 PCM, not .*int32"),
    (CLIPS[:, :399], "399 samples.*at least 400"),
]


def loudness(audio):
    frames = np.lib.stride_tricks.sliding_window_view(audio, 256)[::128]
    return np.log(abs(np.fft.rfft(frames * np.hanning(256))) + 0.01)


#: What no layer is made from, with its other arguments, and what the error says.
REFUSED_SOURCES = [
    (loudness, {}, "sample_rate"),
    (3, {}, "not int"),
    (None, {}, "not NoneType"),
    ("yamnet", {"sample_rate": 8000}, "takes 16000 Hz"),
]


def assert_minds_full_scale(eager, compiled):
    """Of two functions that give yamnet's features. Only the first can raise an error."""
    spec = preset("yamnet")
    with pytest.raises(MelError, match=r"peaks at .* divide by 32768"):
        eager(CLIPS * 32767)
    assert_conforms(eager(CLIPS * 8), CLIPS * 8, spec)
    assert_conforms(compiled(CLIPS * 8), CLIPS * 8, spec)
    assert_conforms(compiled(CLIPS * 30000), CLIPS * (30000 / 32768), spec)
    for gain in (100, 2.0**31):
        assert np.isnan(np.asarray(compiled(CLIPS * np.float32(gain)))).all()


def spec_of(case):
    make, *arguments = SPECS[case]
    return make(*arguments)


def assert_conforms(features, clips, spec):
    for got, clip in zip(np.asarray(features), clips, strict=True):
        assert (got.shape, got.dtype) == (spec.shape(len(clip)), np.float32)
        expected = nearest_reference(got, reference_features(clip, spec), clip, spec)
        if np.ptp(expected) > 1e-12:
            assert_same_in_range(got, expected)
        else:
            # One value has no range, and nor have two frames without their trend. The long clips give the size.
            size = max(abs(reference_features(whole, spec)).max() for whole in CLIPS)
            np.testing.assert_allclose(got, expected, rtol=0, atol=1e-4 * size)


def assert_holds_its_limit(name, layer):
    """A preset on the start of each recording, within 0.01 dB or 0.1% of its range."""
    spec = preset(name)
    samples = max(spec.sample_rate, spec.graph.timing.min_samples)
    clips = np.stack([np.resize(x, samples) for x in recordings(spec.sample_rate).values()])
    for got, clip in zip(np.asarray(layer(clips)), clips, strict=True):
        expected = nearest_reference(got, reference_features(clip, spec), clip, spec)
        errors = compare(got, expected, spec, clip=clip, within_db=80, unit=unit_of(spec))
        assert errors.values[errors.scored].max() <= (0.1 if errors.depth is None else 0.01)


def assert_is_the_gradient(gradient, spec, clip, weights):
    """Of the weighted sum of the features, against the reference's change over a small step."""
    step = 1e-9 * np.sign(gradient, dtype=np.float64)
    above, below = (np.sum(reference_features(clip + sign * step, spec) * weights) for sign in (1, -1))
    assert gradient @ step == pytest.approx((above - below) / 2, rel=0.01)


def loaded_modules(code):
    program = (
        f"import site, sys; site.addsitedir({str(Path(pytest.__file__).parents[1])!r}); {code}; print(*sys.modules)"
    )
    return subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout.split()


def run_snippets(page, mentioning):
    snippets = re.findall(r"```py\n(.*?)```", reference_of(f"docs/{page}"), re.DOTALL)
    chosen = [code for code in snippets if mentioning in code]
    assert chosen
    for code in chosen:
        exec(code, {})
