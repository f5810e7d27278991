"""Each sample's converted file against the function itself, on recordings that the proof has never heard."""

import inspect

import numpy as np
import pytest
import soundfile

from tests.functions import samples
from tests.functions.checks import as_pcm, assert_refused_at_its_comment
from tests.functions.samples import RATE, REFUSED, SAMPLES
from tests.support import assert_same_in_range, recordings
from tflite_mel import Extractor, MelError, Spec
from tflite_mel.converters import convert

pytestmark = pytest.mark.filterwarnings("ignore::tflite_mel.MelWarning")


def features_of(sample, clip, folder):
    if sample.takes_path:
        soundfile.write(path := folder / "clip.wav", (clip * 32768).astype(np.int16), RATE)
        return sample.function(path if inspect.get_annotations(sample.function) else str(path))
    rate = {"sr": RATE} if "sr" in inspect.signature(sample.function).parameters else {}
    return sample.function(clip.copy(), **rate)


@pytest.mark.parametrize("name", SAMPLES)
def test_it_converts(name, tmp_path):
    sample = SAMPLES[name]
    if sample.seconds:
        with pytest.raises(MelError, match="--seconds"):
            Spec.from_function(sample.function, sample_rate=RATE)
    spec = Spec.from_function(sample.function, sample_rate=RATE, seconds=sample.seconds)
    assert sample.stages in (None, " ".join(stage.name for stage in spec.stages))
    assert sample.version in (None, spec.version)
    extractor = Extractor(convert(Spec(**spec.to_dict())))
    for length in [int(sample.seconds * RATE)] if sample.seconds else [9001, 40000, 7 * RATE]:
        clip = as_pcm(np.resize(recordings()["speech-2"][RATE:], length))
        assert_same_in_range(extractor(clip), np.asarray(features_of(sample, clip, tmp_path), float))


@pytest.mark.parametrize("name", REFUSED)
def test_it_is_refused_at_the_line_that_is_the_cause(name):
    assert_refused_at_its_comment(
        REFUSED[name], RATE, samples.quieter_if_loud if name == "branch_in_a_helper" else None
    )
