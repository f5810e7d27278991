import numpy as np
from onnx_asr.preprocessors.numpy_preprocessor import NemoPreprocessorNumpy

from tests.oracles import assert_preset_matches
from tests.support import assert_same_in_range, model, recordings
from tflite_mel import Extractor


def test_nemo_preset():
    oracle = NemoPreprocessorNumpy("nemo80")
    for audio in recordings().values():
        # In float64, or the oracle's own pre-emphasis would round more than the model's.
        features, [frames] = oracle(audio[None].astype(np.float64), np.array([len(audio)]))
        assert_same_in_range(Extractor(model("nemo"))(audio), features[0, :, :frames].T)


def test_nemo_input_preset():
    def oracle(audio):
        features, [frames] = NemoPreprocessorNumpy("nemo80")(audio[None].astype(np.float64), np.array([len(audio)]))
        return features[0, :, :frames]

    assert_preset_matches("nemo-input", oracle, lengths=[1599, 1600, 1601])
