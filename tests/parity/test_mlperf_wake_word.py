"""Against the tf.signal chain that MLPerf Tiny's wake word model is trained on, and through that model."""

import functools
import json
import os
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import scipy.signal
import soxr
import tensorflow as tf
from ai_edge_litert.interpreter import Interpreter
from huggingface_hub import hf_hub_download

from tests.oracles import assert_preset_matches, runner, word
from tests.support import model
from tflite_mel import Extractor

VOICE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"


def original(audio):
    emphasised = scipy.signal.lfilter([1, -0.96875], 1, audio.astype(np.float64))
    window = functools.partial(tf.signal.hamming_window, periodic=False)
    power = np.maximum(abs(tf.signal.stft(emphasised, 1024, 512, window_fn=window).numpy()) ** 2 / 1024, 1e-30)
    bands = power @ tf.signal.linear_to_mel_weight_matrix(40, 513, 16000, 0, 8000, dtype=tf.float64).numpy()
    return np.clip((10 * np.log10(bands) + 52) / 64, 0, 1)[:, None]


def test_preset():
    assert_preset_matches("mlperf-wake-word", original, lengths=[1024, 1535, 1536, 16000], db_per_unit=64)


def marvin():
    """The wake word, as a Piper voice says it with its randomness off."""
    voice, settings = (hf_hub_download("rhasspy/piper-voices", name) for name in (VOICE, f"{VOICE}.json"))
    symbols = json.loads(Path(settings).read_text(encoding="utf-8"))["phoneme_id_map"]
    ids = [*(n for sound in "^mˈɑːɹvɪn." for n in symbols[sound] + symbols["_"]), *symbols["$"]]  # noqa: RUF001
    inputs = {"input": np.array([ids]), "input_lengths": np.array([len(ids)]), "scales": np.float32([0, 1, 0])}
    return soxr.resample(onnxruntime.InferenceSession(voice).run(None, inputs)[0].ravel(), 22050, 16000)


def scores(features):
    """Of the wake word, for each run of 30 frames. The model takes and gives int8."""
    path = Path(os.environ["TFLITE_MEL_MODELS"], "str_ww_ref_model.tflite")
    scale, zero_point = Interpreter(str(path)).get_input_details()[0]["quantization"]
    network, quantized = runner(path.read_bytes()), np.int8(np.clip(np.rint(features / scale) + zero_point, -128, 127))
    return np.array([network(quantized[start : start + 30])[0][0] for start in range(len(features) - 29)]) / 256 + 0.5


@pytest.mark.devices
@pytest.mark.parametrize("spoken", ["marvin", "yes", "no", "alexa"])
def test_the_model_gives_its_own_scores_behind_the_preset(spoken):
    audio = np.pad(marvin() if spoken == "marvin" else word(spoken), 8000)
    got = scores(Extractor(model("mlperf-wake-word"))(audio))
    np.testing.assert_allclose(got, scores(original(audio)), atol=1 / 256)
    assert (got.max() > 0.95) == (spoken == "marvin")
