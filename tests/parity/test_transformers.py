import numpy as np
import pytest
from transformers import (
    Gemma3nAudioFeatureExtractor,
    Gemma4AudioFeatureExtractor,
    SeamlessM4TFeatureExtractor,
    WhisperFeatureExtractor,
    audio_utils,
)

from tests.oracles import assert_preset_matches
from tests.support import LN_MAGNITUDE, LN_POWER, assert_same_in_range, assert_same_levels, model, recordings
from tests.whisper import WhisperTiny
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


@pytest.mark.devices
def test_whisper_tiny_gives_its_own_transcript_behind_the_preset():
    whisper, audio = WhisperTiny(), recordings()["speech-1"]
    transcript = whisper.transcribe(Extractor(model("whisper-input"))(audio))
    assert transcript == whisper.transcribe(WhisperFeatureExtractor()(audio, sampling_rate=16000).input_features[0])
    assert "only put on a white gown" in transcript


def kaldi_with_128_bands(audio, window_name):
    """kaldi-native-fbank refuses so many, since one is empty."""
    bank = audio_utils.mel_filter_bank(257, 128, 20, 8000, 16000, mel_scale="kaldi", triangularize_in_mel_space=True)
    window = audio_utils.window_function(400, window_name, periodic=False)
    options = {"center": False, "preemphasis": 0.97, "remove_dc_offset": True, "log_mel": "log", "mel_floor": 2.0**-23}
    return audio_utils.spectrogram(audio, window, 400, 160, 512, power=2.0, mel_filters=bank, **options).T


def test_beats_preset():
    def oracle(audio):
        return (kaldi_with_128_bands(audio * 32768, "povey") - 15.41663) / (2 * 6.55582)

    assert_preset_matches("beats", oracle, lengths=[400, 559, 560], db_per_unit=2 * 6.55582 * LN_POWER)


def test_ast_preset():
    for audio in recordings().values():
        logs = kaldi_with_128_bands(audio, "hann")
        expected = (np.pad(logs, [(0, 1024), (0, 0)])[:1024] + 4.2677393) / (2 * 4.5689974)
        assert_same_levels(Extractor(model("ast"))(audio), expected, 2 * 4.5689974 * LN_POWER)


@pytest.mark.parametrize(("name", "bands"), [("whisper-input", 80), ("whisper-128-input", 128)])
def test_whisper_input_preset(name, bands):
    extractor = WhisperFeatureExtractor(feature_size=bands)

    def oracle(audio):
        return extractor(audio, sampling_rate=16000).input_features[0]

    assert_preset_matches(name, oracle, lengths=[199, 479999, 500000], db_per_unit=40, seconds=30)


@pytest.mark.parametrize(
    ("name", "kind"), [("gemma-3n", Gemma3nAudioFeatureExtractor), ("gemma-4", Gemma4AudioFeatureExtractor)]
)
def test_gemma_preset(name, kind):
    extractor, lengths = kind(), [513, 640, 641, 672, 673, 800, 801, 1152, 1153, 16000, 16001]
    assert_preset_matches(name, lambda x: extractor([x]).input_features[0], lengths=lengths, db_per_unit=LN_MAGNITUDE)


def test_seamless_preset():
    oracle, whole = SeamlessM4TFeatureExtractor(), recordings()
    for audio in [*whole.values(), *(whole["speech-1"][16000:][:n] for n in (1039, 1040, 1200, 16000))]:
        got = Extractor(model("seamless"))(audio)
        assert_same_in_range(got, oracle(audio, sampling_rate=16000).input_features[0])


def test_passt_preset():
    bank = audio_utils.mel_filter_bank(513, 128, 0, 15000, 32000, mel_scale="kaldi", triangularize_in_mel_space=True)
    window = audio_utils.window_function(800, "hann", periodic=False, frame_length=1024)

    def oracle(audio):
        emphasised = audio[1:] - 0.97 * audio[:-1].astype(np.float64)
        power = audio_utils.spectrogram(emphasised, window, 1024, 320, power=2.0, mel_filters=bank, mel_floor=0)
        return (np.log(power + 1e-5) + 4.5) / 5

    assert_preset_matches("passt", oracle, lengths=[640, 641, 32000, 32001], db_per_unit=5 * LN_POWER, seconds=3)
