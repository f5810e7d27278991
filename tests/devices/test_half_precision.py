"""`--target gpu` on LiteRT's accelerator, as it computes by default: in float16."""

import numpy as np
import pytest

from tests.converters.test_half_precision import WITH_DELTAS
from tests.support import loud_seconds, model
from tflite_mel import Extractor, preset
from tflite_mel.converters import convert, verify
from tflite_mel.converters.verification import scoring
from tflite_mel.converters.verification.references import NUMPY
from tflite_mel.runtime.isolated import IsolatedSession

pytestmark = pytest.mark.devices

MEL_IN_DB = preset("whisper").replace({"standard": None, "db.top_db": None})


@pytest.mark.parametrize(
    ("spec", "options"),
    [
        *((preset(name), {"seconds": 4}) for name in ("yamnet", "whisper", "kaldi-fbank")),
        *((spec, {"stream": 1600}) for spec in (preset("yamnet"), preset("kaldi-fbank"), MEL_IN_DB)),
    ],
)
def test_speech_holds_its_limits_and_any_level_is_finite(software_gpu, spec, options):
    converted = convert(spec, **options, target="gpu")
    assert converted.report.in_float16[0].runtime == "gpu"
    extractor = Extractor._on_session(converted, IsolatedSession(converted.content, "gpu", in_float16=True))
    for speech in loud_seconds(4, "speech").values():
        for gain, mean, p99 in ((1, 0.1, 0.5), (0.05, 0.2, 1.5)):
            clip = speech * np.float32(gain)
            errors = scoring.compare(extractor(clip), NUMPY.features(clip, spec), spec, clip=clip, within_db=60)
            scored = errors.values[errors.scored]
            # A mean as low as float32's would show that the GPU did not compute in float16.
            assert 0.005 < scored.mean() < mean
            assert np.percentile(scored, 99) < p99
    for gain in (0, 1e-5, 1.5):
        assert np.isfinite(extractor(speech * np.float32(gain))).all()


def test_a_stream_that_pads_its_ends(software_gpu):
    assert convert(WITH_DELTAS, stream=480, target="gpu").report.in_float16[0].runtime == "gpu"


@pytest.mark.parametrize("name", ["yamnet", "whisper"])
def test_a_model_for_the_cpu_is_not_passed_for_a_default_gpu(software_gpu, name):
    report = verify(model(name, seconds=1), [loud_seconds(1)["speech-1"]], runtime="gpu")
    assert not report.passed
    assert "in float16" in report.failures[0]
    assert "Convert it again with --target gpu" in str(report)
