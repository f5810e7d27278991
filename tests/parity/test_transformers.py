import numpy as np
import pytest
from transformers import WhisperFeatureExtractor, audio_utils

from tests.support import LN_POWER, assert_same_levels, model, recordings
from tflite_mel import Extractor


@pytest.mark.parametrize(("name", "bands"), [("whisper", 80), ("whisper-128", 128)])
def test_whisper_preset(name, bands):
    oracle = WhisperFeatureExtractor(feature_size=bands)
    for audio in recordings().values():
        expected = oracle(audio, sampling_rate=16000, padding="longest", truncation=False).input_features[0]
        assert_same_levels(Extractor(model(name))(audio), np.asarray(expected), 40)


def test_whisper_at_30_seconds_pads_as_whisper_does():
    audio = recordings()["speech-1"]
    expected = WhisperFeatureExtractor()(audio, sampling_rate=16000).input_features[0]
    assert_same_levels(Extractor(model("whisper", seconds=30))(audio), np.asarray(expected), 40)


def test_ast_preset():
    bank = audio_utils.mel_filter_bank(257, 128, 20, 8000, 16000, mel_scale="kaldi", triangularize_in_mel_space=True)
    window = audio_utils.window_function(400, "hann", periodic=False)
    options = {"center": False, "preemphasis": 0.97, "remove_dc_offset": True, "log_mel": "log", "mel_floor": 2.0**-23}
    for audio in recordings().values():
        logs = audio_utils.spectrogram(audio, window, 400, 160, 512, power=2.0, mel_filters=bank, **options).T
        expected = (np.pad(logs, [(0, 1024), (0, 0)])[:1024] + 4.2677393) / (2 * 4.5689974)
        assert_same_levels(Extractor(model("ast"))(audio), expected, 2 * 4.5689974 * LN_POWER)
