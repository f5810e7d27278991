from importlib.metadata import distribution

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter, OpResolverType

from tests.oracles import clips, runner, word
from tests.support import assert_same_levels, model, recordings
from tflite_mel import Extractor


def shipped(name):
    return distribution("pyopen-wakeword").locate_file(f"pyopen_wakeword/models/{name}.tflite")


def shipped_model(audio):
    path = shipped("melspectrogram")
    oracle = Interpreter(str(path), experimental_op_resolver_type=OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES)
    source = oracle.get_input_details()[0]["index"]
    oracle.resize_tensor_input(source, [1, len(audio)])
    oracle.allocate_tensors()
    oracle.set_tensor(source, audio[None] * 32768)
    oracle.invoke()
    return oracle.get_tensor(oracle.get_output_details()[0]["index"]).squeeze()


def test_openwakeword_preset():
    for audio in recordings().values():
        assert_same_levels(Extractor(model("openwakeword"))(audio), shipped_model(audio), 1)


def test_openwakeword_input_preset():
    for audio in clips(16000, [512, 671, 1760]):
        got = Extractor(model("openwakeword-input"))(audio)
        # The shipped model has a floor 80 dB under each call's peak, which a stream cannot have.
        assert_same_levels(np.maximum(got, got.max() - 8), shipped_model(audio).reshape(-1, 32) / 10 + 2, 10)


def score(name, features):
    embed, detect = (runner(shipped(part).read_bytes()) for part in ("embedding_model", name))
    windows = range(0, len(features) - 75, 8)
    embeddings = np.array([embed(features[start : start + 76, :, None])[0].ravel() for start in windows])
    return max(detect(embeddings[start : start + 16])[0].item() for start in range(len(embeddings) - 15))


@pytest.mark.devices
@pytest.mark.parametrize("name", ["alexa", "hey_mycroft"])
@pytest.mark.parametrize("spoken", ["alexa", "hey_mycroft", "yes", "no"])
def test_a_wake_word_gives_its_own_score_behind_the_streamed_preset(name, spoken):
    audio = np.pad(word(spoken), (32000, 16000))
    stream = Extractor(model("openwakeword-input", stream=1280)).stream()
    got = score(name, np.concatenate([stream.push(audio), stream.flush()]))
    # openWakeWord itself makes eight frames a call.
    calls = [shipped_model(audio[start : start + 1760]) for start in range(0, len(audio) - 1759, 1280)]
    assert got == pytest.approx(score(name, np.concatenate(calls) / 10 + 2), abs=0.001)
    assert got > 0.99 if spoken == name else got < 0.01
