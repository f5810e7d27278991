"""Each error of `join` that gives advice is followed here, and must lead to a model that works."""

import os
import re
from pathlib import Path

import keras
import numpy as np
import pytest
import soxr
import tensorflow as tf

from tests.classifiers import LABELS, SAMPLES, TONES, front, keras_classifier, tflite_classifier
from tests.live.models import leaky_sum, projected, projection
from tests.support import assert_same_in_range, cli, converted_by_tensorflow, model, voice
from tflite_mel import Extractor, MelError, MelWarning, load_audio, preset
from tflite_mel.converters import convert, join
from tflite_mel.converters.tflite import serializer, standard_metadata
from tflite_mel.spec.text import parse_changes

slow = pytest.mark.slow
STEREO_48K = {"input_rate": 48000, "channels": 2}
FORMATS = [
    pytest.param({}, marks=slow),
    STEREO_48K,
    *(pytest.param({"input_rate": rate}, marks=slow) for rate in (22050, 44100)),
    pytest.param({"channels": 2}, marks=slow),
]
YAMNET = preset("yamnet")


def converted_as_advised(message, spec, options):
    """Adds the flags that the message names to the command that made the front end."""
    numbers = {flag: int(value) for flag, value in re.findall(r"--(samples|stream|batch) (\d+)", message)}
    dropped = ["samples", "seconds"] * ("in place of its present length" in message.lower())
    dropped += ["input_rate"] * ("no --input-rate" in message)
    spec = spec.replace(parse_changes(re.findall(r"--set (\S+)", message)))
    return convert(spec, **{key: value for key, value in options.items() if key not in dropped} | numbers)


def followed(spec, options, classifier):
    with pytest.raises(MelError) as refusal:
        join(convert(spec, **options), classifier)
    front_end = converted_as_advised(str(refusal.value), spec, options)
    return front_end, join(front_end, classifier)


def recorded(joined, samples):
    return np.stack([voice(samples)] * joined.input_format.channels, 1)


@pytest.mark.parametrize("audio", FORMATS)
@pytest.mark.parametrize(
    ("changes", "options", "shape"),
    [
        ({}, {"seconds": 1}, (1, 64, 23)),
        *(
            pytest.param(*case, marks=slow)
            for case in [
                ({"patches": {"frames": 23, "hop": 10}}, {"seconds": 1}, (1, 23, 64)),
                ({"output.bands_first": True}, {}, (1, 64)),
                ({}, {}, (1, 23, 64)),
                ({}, {"seconds": 0.2}, (1, 1472)),
                ({}, {"seconds": 0.2, "batch": 2}, (1, 23, 64, 1)),
                ({"frames.padding": "center"}, {"seconds": 1}, (1, 23, 64)),
                ({"length": {"frames": 30}}, {}, (1, 23, 64)),
                ({"waveform.samples": 8000}, {}, (1, 64, 23)),
                ({"multiple": {"of": 8}}, {}, (1, 24, 64)),
                ({"stack": {"frames": 2, "hop": 2}}, {}, (1, 11, 128)),
                ({"output.flatten": True}, {"seconds": 1}, (1, 1472)),
                ({"deltas": {"order": 1}, "output.channels": 2}, {"seconds": 1}, (1, 64, 23, 2)),
            ]
        ),
    ],
)
def test_a_clip_of_the_wrong_shape(changes, options, shape, audio):
    front_end, joined = followed(YAMNET.replace(changes), options | audio, projection(shape, 5))
    clip = recorded(joined, joined.options.samples or 9000)
    assert_same_in_range(Extractor(joined)(clip), projected(Extractor(front_end)(clip), 5))


def test_a_shape_that_no_length_gives_gets_no_length():
    with pytest.raises(MelError, match="Spec that the classifier was trained on") as refusal:
        join(convert(YAMNET.replace({"multiple": {"of": 8}}), seconds=1), projection((1, 23, 64), 5))
    assert "--samples" not in str(refusal.value)


def test_a_network_on_raw_samples_is_not_only_told_to_take_more_features():
    with pytest.raises(MelError, match="If those are samples of audio, it needs no front end"):
        join(front(), projection((1, 16000), 2))


@pytest.mark.parametrize(
    "audio", [{"input_rate": 22050}, *(pytest.param(x, marks=slow) for x in ({}, STEREO_48K, {"input_rate": 44100}))]
)
@pytest.mark.parametrize(
    ("milliseconds", "classifier"),
    [
        (100, lambda: projection((1, 7, 64), 5)),
        pytest.param(20, lambda: leaky_sum((1, 3, 64), 3), marks=slow),
        pytest.param(20, lambda: projection((1, 1, 64), 5), marks=slow),
        pytest.param(20, lambda: projection((1, 64, 7), 5), marks=slow),
    ],
)
def test_a_stream_of_the_wrong_shape(milliseconds, classifier, audio):
    options = {"stream": milliseconds * audio.get("input_rate", 16000) // 1000, **audio}
    _, joined = followed(YAMNET, options, classifier())
    assert len(Extractor(joined).stream().push(recorded(joined, joined.min_samples))) == 1


@slow
@pytest.mark.parametrize("audio", [{}, STEREO_48K])
def test_a_classifier_with_state_behind_a_clip(audio):
    options = {"seconds": 0.045, **audio}
    assert (
        followed(YAMNET, options, leaky_sum((1, 3, 64), 3))[1].options.stream == audio.get("input_rate", 16000) * 0.03
    )
    per_clip = convert(YAMNET.replace({"per_clip": {}}), **options)
    with pytest.raises(MelError, match=f"keeps state.*Give join --stream {per_clip.options.samples}"):
        join(per_clip, leaky_sum((1, 3, 64), 3))
    assert join(per_clip, leaky_sum((1, 3, 64), 3), stream=per_clip.options.samples).warm_up_calls == 0


@slow
def test_frames_as_a_batch():
    classifier, options = keras.Sequential([keras.Input([64]), keras.layers.Dense(3)]), {"seconds": 1, **STEREO_48K}
    with pytest.warns(MelWarning, match="as a batch") as warnings:
        join(convert(YAMNET, **options), classifier)
    [message] = [str(each.message) for each in warnings if each.category is MelWarning]
    assert join(converted_as_advised(message, YAMNET, options), classifier).outputs[0].shape == (1, 3)


def open_frames():
    return keras.Sequential([keras.Input([None, 64]), keras.layers.GlobalAvgPool1D()])


def recurrent(unroll):
    owner = tf.Module()
    owner.total = tf.Variable(tf.zeros([1, 64]))

    @tf.function(input_signature=[tf.TensorSpec([1, 3, 64])], autograph=False)
    def steps(x):
        def step(at):
            owner.total.assign(0.5 * owner.total + x[:, at])
            return [at + 1]

        list(map(step, range(3))) if unroll else tf.while_loop(lambda at: at < 3, step, [0])
        return owner.total * 2.0

    return tf.lite.TFLiteConverter.from_concrete_functions([steps.get_concrete_function()], owner).convert()


def with_lost_labels():
    graph = serializer.unpack(tflite_classifier())
    entry = standard_metadata.describe(front().input_format, ["waveform"], ["pitch"], [LABELS])
    serializer.add_metadata(graph, standard_metadata.ENTRY, entry)
    return serializer.serialize(graph)


def scores_as(dtype):
    return converted_by_tensorflow(lambda x: tf.cast(x[:, 0], dtype), [[1, 23, 64]])


@slow
@pytest.mark.parametrize("audio", [{}, STEREO_48K])
@pytest.mark.parametrize(
    ("message", "wrong", "right"),
    [
        ("Leave out --stream", {"front": {"stream": 480}, "stream": 960}, {"stream": None}),
        ("without --batch", {"front": {"stream": 480, "batch": 2}}, {"front": {"stream": 480}}),
        ("that window's --seconds", {"front": {}, "stream": 480}, {"front": {"seconds": 0.25}}),
        ("from 1 to the front end's", {"stream": 99999}, {"stream": 4000}),
        ("--output-type can only be float32", {"output_type": "int8"}, {"output_type": "float32"}),
        (
            "quantized already.*Leave out --calibration",
            {"classifier": lambda: tflite_classifier(dtype="int8"), "representative_dataset": TONES},
            {"representative_dataset": None},
        ),
        (
            "too short.*Give more",
            {"front": {"stream": 480}, "classifier": keras_classifier, "representative_dataset": TONES[:, :900]},
            {"representative_dataset": TONES},
        ),
        ("--seconds or the --samples", {"front": {}, "classifier": open_frames}, {"front": {"seconds": 1}}),
        (
            "fixed number of frames",
            {"front": {"stream": 480}, "classifier": open_frames},
            {"classifier": keras_classifier},
        ),
        (
            "Cast it to float32",
            {"classifier": lambda: scores_as("float64")},
            {"classifier": lambda: scores_as("float32")},
        ),
        ("Give them with --labels", {"classifier": with_lost_labels}, {"labels": LABELS}),
        (
            "Check their order",
            {"classifier": lambda: [projection((1, 23, 64), 5), projection((1, 6), 2), projection((1, 5), 6)]},
            {"classifier": lambda: [projection((1, 23, 64), 5), projection((1, 5), 6), projection((1, 6), 2)]},
        ),
        (
            "one result of the model before it at a time",
            {"front": {"stream": 480}, "classifier": lambda: [projection((1, 7, 64), 5), leaky_sum((1, 2, 5), 3)]},
            {"classifier": lambda: [projection((1, 7, 64), 5), leaky_sum((1, 5), 3)]},
        ),
        (
            "unroll=True",
            {"front": {"stream": 480}, "classifier": lambda: recurrent(False)},
            {"classifier": lambda: recurrent(True)},
        ),
    ],
)
def test_advice_in_words(message, wrong, right, audio):
    def joined(front={"seconds": 0.25}, classifier=tflite_classifier, **options):  # noqa: B006
        sizes = {"stream": front["stream"] * audio.get("input_rate", 16000) // 16000} if "stream" in front else {}
        return join(model("yamnet", **front | sizes | audio), classifier(), **options)

    with pytest.raises(MelError, match=message):
        joined(**wrong)
    assert joined(**wrong | right).difference <= 0.03


@slow
def test_a_chain_is_given_together_and_labels_are_saved_as_utf_8(tmp_path):
    chain, path = [projection((1, 23, 64), 5), projection((1, 5), 2)], tmp_path / "labels.txt"
    with pytest.raises(MelError, match="Give a chain's classifiers together"):
        join(join(front(), chain[0]), chain[1])
    path.write_text("é\nb", "latin-1")
    with pytest.raises(MelError, match=r"not UTF-8 text\. Save it as that"):
        join(front(), chain, labels=path)
    path.write_text("é\nb", "utf-8")
    joined = Extractor(join(front(), chain, labels=path))
    assert (joined.labels, joined(voice(SAMPLES)).shape) == (["é", "b"], (2,))


@pytest.mark.devices
@pytest.mark.parametrize(("rate", "channels"), [(48000, 1), (44100, 2), (16000, 2)])
def test_the_length_for_mlperfs_classifier_counts_input_samples(tmp_path, rate, channels):
    converting = ["convert", "mlperf-kws", "--input-rate", rate, "--channels", channels, "-o", "front.tflite"]
    joining = ["join", "front.tflite", Path(os.environ["TFLITE_MEL_MODELS"], "kws_ref_model.tflite"), "-o", "j.tflite"]
    cli(*converting, cwd=tmp_path)
    [samples] = re.findall(r"--samples (\d+)", cli(*joining, cwd=tmp_path).stderr)
    assert cli(*converting, "--samples", samples, cwd=tmp_path).returncode == 0
    assert cli(*joining, cwd=tmp_path).returncode == 0
    yes = soxr.resample(load_audio(Path(os.environ["TFLITE_MEL_WORDS"], "yes.wav"), 16000), 16000, rate)
    assert Extractor(tmp_path / "j.tflite")(np.stack([yes[: int(samples)]] * channels, 1)).argmax() == 9
