import pytest
import tensorflow as tf

from tests.oracles import assert_preset_matches


@pytest.mark.parametrize(
    ("name", "window", "hop", "count"), [("speech-commands", 480, 160, 40), ("ml-kws", 640, 320, 10)]
)
def test_preset(name, window, hop, count):
    def oracle(audio):
        power = tf.raw_ops.AudioSpectrogram(
            input=audio[:, None], window_size=window, stride=hop, magnitude_squared=True
        )
        return tf.raw_ops.Mfcc(spectrogram=power, sample_rate=16000, dct_coefficient_count=count)[0]

    assert_preset_matches(name, oracle, lengths=[window, window + hop - 1, window + hop, 16000])
