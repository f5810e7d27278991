"""Holds the C of any Spec to the reference, on any machine."""

import numpy as np

from tests.c.machines import features_on
from tests.support import assert_same_in_range, voice
from tflite_mel.converters.c.standalone.program import Interface, write_c
from tflite_mel.reference.driver import nearest_reference, reference_features
from tflite_mel.runtime.flatbuffer import TensorInfo

FLOAT, PCM = TensorInfo("", (), "float32"), TensorInfo("", (), "int16", 2.0**-15)


def assert_conforms_on(machine, folder, spec, *, fixed_point=False):
    """On clips of several lengths, whole and in chunks. Gives the features."""
    timing, waveform = spec.graph.timing, PCM if fixed_point else FLOAT
    least, hop = timing.min_samples, timing.steps.hop
    lengths = [least + 6007 + 33 * min(hop, 512), least + 301, least, least - 1, 0]
    clips = [waveform.quantize(voice(n + 9, n)[:n] / np.float32(1 + 9 * (n % 2))) for n in lengths]
    expected = [reference_features(waveform.dequantize(clip), spec) if len(clip) >= least else None for clip in clips]
    step = max(abs(x).max() for x in expected if x is not None) / 32000 or 1.0
    output = TensorInfo("", (), "int16", step) if fixed_point else FLOAT
    files = write_c(spec, Interface("mel", waveform, output, fixed_point, streams=not timing.whole_clip))

    chunks = [0] if timing.whole_clip else [0, 3, hop, 40 * hop]
    cases = [(clip, chunk, wanted) for clip, wanted in zip(clips, expected, strict=True) for chunk in chunks]
    results = features_on(machine, folder, files, [case[:2] for case in cases], output.dtype)
    for (clip, chunk, wanted), codes in zip(cases, results, strict=True):
        if wanted is None:
            assert not codes.size
            continue
        # A stream gives one frame after another, whatever the layout.
        assert codes.size == wanted.size
        axis = timing.time_axis * bool(chunk)
        got = np.moveaxis(output.dequantize(codes).reshape(np.moveaxis(wanted, axis, 0).shape), 0, axis)
        wanted = nearest_reference(got, wanted, waveform.dequantize(clip), spec)
        if len(clip) == lengths[0] and not fixed_point:
            assert_same_in_range(got, wanted)
        # A clip of one frame can have no range of its own. The output's step is this test's choice, and not an error.
        extent = max(np.ptp(wanted), np.ptp(expected[0])) or abs(wanted).max()
        errors = np.maximum(abs(got - wanted) - (output.scale or 0) / 2, 0) / extent
        assert errors.max() <= (0.01 if fixed_point else 0.001)
        # The limit for integers is 1% here. Their square root and log are interpolated, and good to 3e-5.
        assert np.percentile(errors, 99) <= 0.003
    return results
