"""An int8 output holds the data that people have, and says when it clips."""

import warnings

import numpy as np
import pytest

from tests.support import voice
from tflite_mel import Extractor, MelError, MelWarning, Spec, preset
from tflite_mel.converters import convert, verify
from tflite_mel.reference.driver import reference_features

MEL = Spec.from_torchaudio(sample_rate=16000, n_fft=400, hop_length=160, n_mels=40)
SPECS = {
    "top_db": MEL.with_db(top_db=80),
    "db": MEL.with_db(top_db=None),
    **{n: preset(n) for n in ("kaldi-fbank", "mlperf-kws")},
}
WORDS = [voice(4000 + 900 * seed, seed) * 0.5**seed for seed in range(7)]


def features(converted, audio):
    with warnings.catch_warnings():
        warnings.simplefilter("error", MelWarning)
        return Extractor(converted)(audio)


@pytest.mark.parametrize("precision", ["float32", "int8"])
@pytest.mark.parametrize("name", SPECS)
def test_padded_clips_at_uneven_levels_convert_and_keep_their_padding(name, precision):
    converted = convert(SPECS[name], seconds=1, precision=precision, output_type="int8", representative_dataset=WORDS)
    for word in (WORDS[0], WORDS[-1]):
        clip = converted.inputs[0].rounded(np.pad(word, (0, 16000 - len(word))))
        got, expected = map(
            converted.spec.graph.as_matrix, (features(converted, clip), reference_features(clip, converted.spec))
        )
        assert abs(got[-1] - expected[-1]).max() <= 0.7 * converted.outputs[0].scale


@pytest.mark.parametrize("name", ["yamnet", "whisper"])
def test_a_model_that_was_calibrated_on_quiet_audio_reaches_full_scale(name):
    converted = convert(name, seconds=1, output_type="int8", representative_dataset=[voice(32000) / 50])
    for loud in (voice() / 0.9, np.sin(0.3 * np.arange(16000))):
        assert (
            abs(features(converted, loud) - reference_features(loud, converted.spec)).max()
            <= converted.outputs[0].scale
        )


def test_silence_that_the_steps_do_not_allow_for_is_counted_and_fails():
    converted = convert("kaldi-fbank", seconds=1, output_type="int8", representative_dataset=[voice(32000)])
    report = verify(converted, [WORDS[0]])
    assert not report.passed and report.clipped_share > 0.5 and "clips digital silence" in report.failures[0]
    with pytest.warns(MelWarning, match="below the output's range"):
        Extractor(converted)(WORDS[0])


@pytest.mark.parametrize("length", [{"seconds": 1}, {"stream": 160}])
@pytest.mark.parametrize("runtime", [None, "c"])
def test_loud_audio_that_clips_gets_a_warning(length, runtime):
    quiet = [voice(32000) / 50]
    converted = convert(
        "yamnet", **length, output_type="int8", output_scale=0.03, output_zero_point=103, representative_dataset=quiet
    )
    # The floor lies at the lowest code, which therefore is no sign of clipping.
    assert converted.clipped_codes == (127,)
    features(converted, np.r_[quiet[0][:8000], np.zeros(8000)])
    with pytest.warns(MelWarning, match="above the output's range"):
        Extractor(converted, runtime=runtime)(voice(), raw=True)


@pytest.mark.parametrize("precision", ["float32", "int8"])
def test_a_classifiers_own_scale_is_accepted_but_not_any_scale(precision):
    options = {"seconds": 1, "precision": precision, "output_type": "int8", "output_zero_point": 83}
    assert verify(convert("mlperf-kws", output_scale=0.5847029, **options)).passed
    for name in ("mlperf-kws", "yamnet"):
        with pytest.raises(MelError, match="half a step of the output"):
            convert(name, output_scale=5, **options | {"precision": "float32"})
