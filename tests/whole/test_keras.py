"""Whole Keras models and SavedModels as one file, against the model itself."""

import keras
import numpy as np
import pytest
import tensorflow as tf
from keras import layers

from tests.support import assert_same_in_range, cli, voice
from tflite_mel import Extractor, MelError, preset
from tflite_mel.converters import convert, export_standalone
from tflite_mel.converters.whole import keras_model
from tflite_mel.errors import AccuracyError
from tflite_mel.graph.layer import FrontEnd

SLOW, RATE, SAMPLES = pytest.mark.slow, 8000, 4000
CLIPS = np.stack([voice(SAMPLES, seed) * gain for seed, gain in enumerate([1, 0.2, 0.5, 0.05] * 4)])
SPEC = preset("yamnet").replace({"sample_rate": RATE, "mel.bands": 20, "mel.fmax": 3800})


class LogMel(layers.Layer):
    def call(self, x):
        magnitudes = tf.abs(tf.signal.stft(x, 200, 80))
        return tf.math.log(magnitudes @ tf.signal.linear_to_mel_weight_matrix(20, 129, RATE, 60, 3800) + 1e-3)


class Mfcc(LogMel):
    def call(self, x):
        return tf.signal.mfccs_from_log_mel_spectrograms(super().call(x)) / 4


class Rounded(layers.Layer):
    def call(self, x):
        return tf.abs(tf.signal.stft(tf.sign(x) * tf.cumsum(x, 1), 200, 80))


def head():
    normalization = layers.Normalization(mean=np.linspace(-2, 1, 20), variance=np.linspace(1, 9, 20))
    hidden = [
        normalization,
        layers.Conv1D(8, 3, activation="relu"),
        layers.Dropout(0.5),
        layers.Conv1D(8, 3, strides=2),
    ]
    return [*hidden, layers.Flatten(), layers.Dense(4, "softmax", name="words")]


def whole(*front, shape=(SAMPLES,), dtype="float32"):
    keras.utils.set_random_seed(0)
    return keras.Sequential([keras.Input(shape, dtype=dtype), *front, *head()])


def mel_spectrogram():
    return whole(
        layers.MelSpectrogram(256, 80, sampling_rate=RATE, num_mel_bins=20),
        layers.Rescaling(0.1),
        layers.Permute((2, 1)),
    )


def stft_spectrogram():
    return whole(layers.STFTSpectrogram("log", 128, 64), layers.Dense(20), shape=(SAMPLES, 1))


def with_kapre():
    import kapre

    mel = kapre.composed.get_melspectrogram_layer(
        n_fft=256, hop_length=80, sample_rate=RATE, n_mels=20, return_decibel=True
    )
    return whole(mel, layers.Rescaling(0.1), layers.Reshape((-1, 20)), shape=(SAMPLES, 1))


def predicted(network, clips):
    """Keras's MelSpectrogram takes its floor from the whole batch, so each clip goes alone."""
    return np.concatenate([network.predict_on_batch(clip.reshape(1, *network.input_shape[1:])) for clip in clips])


def assert_scores(converted, network, clips=CLIPS):
    assert_same_in_range(Extractor(converted).batch(clips), predicted(network, clips))
    assert converted.difference <= 0.001
    assert not {"RFFT2D", "CUSTOM"} & {op.name for op in converted.operators}


@pytest.mark.parametrize(
    "build",
    [
        mel_spectrogram,
        pytest.param(stft_spectrogram, marks=SLOW),
        pytest.param(with_kapre, marks=pytest.mark.devices),
        pytest.param(lambda: whole(FrontEnd(SPEC)), marks=SLOW, id="our layer"),
    ],
)
def test_a_keras_file(tmp_path, build):
    (network := build()).save(tmp_path / "net.keras")
    assert_scores(convert(tmp_path / "net.keras", sample_rate=RATE), network)


@SLOW
@pytest.mark.parametrize("front", [Mfcc, lambda: keras.Sequential([layers.Rescaling(0.5), FrontEnd(SPEC)])])
def test_a_saved_model(tmp_path, front):
    (network := whole(front())).export(tmp_path / "saved", verbose=False)
    assert_scores(convert(tmp_path / "saved", sample_rate=RATE), network)


@SLOW
def test_a_subclassed_model_with_a_recurrent_layer_and_two_results():
    class Listener(keras.Model):
        def __init__(self):
            super().__init__()
            self.front, self.memory, self.words = LogMel(), layers.GRU(6), layers.Dense(3)

        def call(self, audio):
            return self.words(summary := self.memory(self.front(audio) / 4)), summary

    with pytest.raises(MelError, match="--seconds"):
        convert(network := Listener(), sample_rate=RATE)
    converted = convert(network, sample_rate=RATE, seconds=0.1)
    assert_same_in_range(Extractor(converted).batch(CLIPS[:, :800]), np.array(network(CLIPS[:, :800])[0]))
    assert [info.shape for info in converted.outputs] == [(1, 3), (1, 6)]


@SLOW
def test_pcm_into_our_layer_which_knows_its_rate():
    network, pcm = whole(FrontEnd(SPEC), dtype="int16"), np.rint(CLIPS * 32768).astype(np.int16)
    assert_scores(convert(network), network, pcm)


@SLOW
def test_one_command_quantizes_streams_detects_and_gives_a_model_for_c(tmp_path):
    import soundfile

    (network := whole(FrontEnd(SPEC))).save(tmp_path / "net.keras")
    soundfile.write(tmp_path / "speech.wav", CLIPS.ravel(), RATE)
    (tmp_path / "labels.txt").write_text("up\ndown\nleft\nright\n")
    flags = (
        "--sample-rate 8000 --calibration speech.wav --labels labels.txt --stream 320 --threshold 0.4 -o live.tflite"
    )
    result = cli("convert", "net.keras", *flags.split(), cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    assert "of the original's" in result.stdout
    assert "agreement" in result.stdout
    assert not result.stderr
    extractor = Extractor(tmp_path / "live.tflite")
    assert (extractor.labels[1], extractor.model.outputs[0].dtype) == ("down", "int8")
    assert extractor.model.metadata["networks"][0]["incremental_ops"]
    rows, audio = extractor.stream().push(CLIPS.ravel())[:40], CLIPS.ravel()
    windows = np.stack([audio[320 * row :][:SAMPLES] for row in range(40)])
    assert abs(rows - network.predict_on_batch(windows)).max() < 0.06
    assert export_standalone(extractor.model, "mel").report.scores.max_error == 0


@SLOW
def test_a_front_end_that_needs_the_whole_clip_streams_on_a_window_and_at_another_rate():
    converted = convert(network := mel_spectrogram(), sample_rate=RATE, stream=1000)
    rows = Extractor(converted).stream().push(audio := CLIPS[:2].ravel())
    assert_same_in_range(rows, predicted(network, [audio[at:][:SAMPLES] for at in range(0, 4001, 1000)]))
    assert convert(network, sample_rate=RATE, input_rate=48000).inputs[0].shape == (1, 24000)


@SLOW
def test_a_model_that_is_only_a_front_end_gives_features():
    network = keras.Sequential([keras.Input([SAMPLES]), LogMel()])
    converted = convert(network, sample_rate=RATE)
    assert converted.labels is None
    assert_same_in_range(Extractor(converted)(CLIPS[0]), network.predict_on_batch(CLIPS[:1])[0])


@SLOW
def test_code_in_a_file_is_not_run_but_works_from_python(tmp_path):
    source = "import keras, tensorflow as tf\nnet = keras.Sequential([keras.Input([4000]), keras.layers.Lambda(\n"
    source += "    lambda x: tf.abs(tf.signal.stft(x, 200, 80))), keras.layers.Flatten(), keras.layers.Dense(2)])\n"
    (tmp_path / "model.py").write_text(source)
    exec(source, scope := {})
    scope["net"].save(tmp_path / "lambda.keras")
    whole(LogMel()).save(tmp_path / "custom.keras")
    for file, code in (("lambda.keras", "a Lambda"), ("custom.keras", "LogMel")):
        with pytest.raises(MelError, match=f"code of its own, {code},.*model.py:NAME"):
            convert(tmp_path / file, sample_rate=RATE)
    assert cli("convert", "model.py:net", "--sample-rate", RATE, "-o", "net.tflite", cwd=tmp_path).returncode == 0
    assert Extractor(tmp_path / "net.tflite")(CLIPS[0]).shape == (2,)


def on_samples():
    return keras.Sequential([keras.Input([SAMPLES, 1]), layers.Conv1D(4, 40, strides=20, name="raw"), layers.Flatten()])


@SLOW
@pytest.mark.parametrize(
    ("build", "options", "message"),
    [
        (lambda: keras.Sequential([keras.Input([48, 20]), *head()]), {}, "no front end inside.*tflite-mel join"),
        (on_samples, {}, "has no front end.*TFLiteConverter"),
        (lambda: whole(Rounded(name="odd"), layers.Dense(20)), {}, "not one that a Spec can express.*layer 'odd'"),
        (lambda: whole(layers.ReLU(), FrontEnd(SPEC)), {}, "changes the audio before its FrontEnd layer"),
        (lambda: whole(FrontEnd(SPEC)), {"sample_rate": 16000}, "takes 8000 Hz"),
        (lambda: whole(LogMel()), {"sample_rate": None}, "--sample-rate"),
        (lambda: whole(LogMel()), {"seconds": 2}, "clips of 4000 samples, not 16000"),
        (lambda: whole(LogMel()), {"threshold": 0.5}, "needs a stream"),
        (lambda: whole(LogMel()), {"precision": "int8"}, "--calibration"),
        (lambda: whole(LogMel()), {"batch": 2}, "--batch is for a front end alone"),
    ],
)
def test_what_cannot_be_converted(build, options, message):
    with pytest.raises(MelError, match=message):
        convert(build(), **{"sample_rate": RATE} | options)


def test_options_and_files_that_do_not_suit():
    with pytest.raises(MelError, match="--labels is for a model with a classifier"):
        convert("yamnet", labels=["a"])
    with pytest.raises(MelError, match=r"does not load \.pt files.*model\.py:NAME"):
        convert("weights.pt", sample_rate=RATE)


@SLOW
def test_a_wrong_cut_is_not_written(monkeypatch):
    def found(*arguments, right=keras_model._found):
        spec, cut = right(*arguments)
        return spec.replace({"waveform.gain": 1.05}), cut

    monkeypatch.setattr(keras_model, "_found", found)
    with pytest.raises(AccuracyError, match="differs from the original"):
        convert(whole(LogMel()), sample_rate=RATE)
