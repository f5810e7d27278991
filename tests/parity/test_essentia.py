import numpy as np
import pytest

from tests.oracles import clips, fitted, imported
from tests.support import assert_same_levels, model
from tflite_mel import Extractor

pytestmark = pytest.mark.devices


def test_musicnn_preset():
    essentia, extractor = imported("essentia.standard"), Extractor(model("musicnn"))
    bands, shortest = essentia.TensorflowInputMusiCNN(), 185 * 256 + 1
    for clip in clips(16000, [shortest, shortest + 93 * 256 - 1, shortest + 93 * 256]):
        audio = fitted(clip, max(len(clip), shortest))
        frames = np.array([bands(frame) for frame in essentia.FrameGenerator(audio, frameSize=512, hopSize=256)])
        patches = [frames[start : start + 187] for start in range(0, len(frames) - 186, 93)]
        assert_same_levels(extractor(audio), np.array(patches), 10)
