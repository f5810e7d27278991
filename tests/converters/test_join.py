import io
import zipfile

import keras
import numpy as np
import pytest
import tensorflow as tf
from ai_edge_litert.interpreter import Interpreter

from tests.classifiers import LABELS, SAMPLES, TONES, front, keras_classifier, tflite_classifier
from tests.support import cli, converted_by_tensorflow, model
from tflite_mel import Extractor, MelError, MelWarning, preset
from tflite_mel.converters import convert, join, verify
from tflite_mel.converters.joined import joined_graph
from tflite_mel.converters.tflite import operators, serializer, standard_metadata


def keras_scores():
    return keras_classifier()(Extractor(front()).batch(TONES)).numpy()


def signature(content):
    return Interpreter(model_content=content).get_signature_list()["serving_default"]


@pytest.mark.parametrize("precision", ["float32", "int16x8"])
@pytest.mark.parametrize("dtype", ["float32", "int8", "uint8"])
@pytest.mark.parametrize("shape", [(1472,), (23, 64), (23, 64, 1)])
def test_a_tflite_classifier(shape, dtype, precision):
    classifier = tflite_classifier(shape, dtype)
    joined = join(front(precision=precision), classifier)
    scores = Extractor(joined).batch(TONES)
    np.testing.assert_allclose(scores, keras_scores(), atol=1e-5 if dtype == precision else 0.03)
    assert list(scores.argmax(1)) == [0, 1, 2]
    assert joined.outputs[0].dtype == dtype
    assert signature(joined.content) == {"inputs": ["waveform"], "outputs": signature(classifier)["outputs"]}
    original = serializer.unpack(classifier)
    assert max((serializer.buffer_bytes(original, n) for n in range(len(original.buffers))), key=len) in joined.content


@pytest.mark.parametrize("form", ["model", "keras file", "SavedModel"])
def test_a_trained_classifier_is_converted_and_quantized(tmp_path, form):
    source = {"model": keras_classifier(), "keras file": tmp_path / "m.keras", "SavedModel": tmp_path / "saved"}[form]
    keras_classifier().save(tmp_path / "m.keras")
    keras_classifier().export(tmp_path / "saved", verbose=False)
    np.testing.assert_allclose(Extractor(join(front(), source)).batch(TONES), keras_scores(), atol=1e-5)
    joined = join(front(precision="int16x8"), source, representative_dataset=TONES)
    np.testing.assert_allclose(Extractor(joined).batch(TONES), keras_scores(), atol=0.03)
    assert "float32" not in {operators.type_name(t) for t in serializer.unpack(joined.content).subgraphs[0].tensors}


def test_several_outputs_keep_their_names_and_an_unknown_length_is_filled_in():
    features = keras.Input([None, 64])
    outputs = [
        keras.layers.GlobalMaxPool1D(name="z_peak")(features),
        keras.layers.GlobalAvgPool1D(name="a_mean")(features),
    ]
    classifier, expected = keras.Model(features, outputs), Extractor(front())(TONES[0])
    run = Interpreter(model_content=join(front(), classifier).content).get_signature_runner()
    got = run(waveform=TONES[:1])
    np.testing.assert_allclose([got["z_peak"][0], got["a_mean"][0]], [expected.max(0), expected.mean(0)], atol=1e-5)
    resizable = tf.lite.TFLiteConverter.from_keras_model(keras.Model(features, outputs[0])).convert()
    np.testing.assert_allclose(Extractor(join(front(), resizable))(TONES[0]), expected.max(0), atol=1e-5)


def test_a_classifiers_own_labels_are_kept():
    graph = serializer.unpack(tflite_classifier())
    serializer.add_metadata(
        graph,
        standard_metadata.ENTRY,
        standard_metadata.describe(front().input_format, ["waveform"], ["pitch"], [["é", "b", "c"]]),
    )
    joined = join(front(), standard_metadata.with_label_files(serializer.serialize(graph), [["é", "b", "c"]]))
    assert zipfile.ZipFile(io.BytesIO(joined.content)).read("labels.txt").decode() == "é\nb\nc\n"
    assert Extractor(joined).labels == ["é", "b", "c"]


def test_a_scrambling_shape_is_refused_with_a_fix_that_works():
    with pytest.raises(MelError, match=r"\[1, 23, 64\].*\[any, 64, 23\].*scramble.*--set output.bands_first=true"):
        join(front(), tflite_classifier((64, 23)))
    assert join(
        convert(preset("yamnet").replace({"output.bands_first": True}), samples=SAMPLES), tflite_classifier((64, 23))
    )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: join(front(), tflite_classifier((46, 32))), "64 bands"),
        (lambda: join(model("yamnet", seconds=1), tflite_classifier()), r"\[1, 98, 64\].*--samples 3920"),
        (lambda: join(model("yamnet"), tflite_classifier()), "no fixed length.*--samples 3920"),
        (lambda: join(join(front(), tflite_classifier()), tflite_classifier()), "classifiers together"),
        (lambda: join(front(), tflite_classifier()[:-200]), "damaged"),
        (lambda: join(front(), b"hello"), "not a .tflite"),
        (lambda: join(front(), "missing.keras"), "Cannot load missing.keras"),
        (lambda: join(front(), converted_by_tensorflow(tf.add, [[1, 23, 64]] * 2)), "2 inputs"),
        (lambda: join(front(), converted_by_tensorflow(lambda x: tf.cast(x, "float64"), [[1, 23, 64]])), "Cast it"),
        (lambda: join(front(), tflite_classifier(), labels=["a", "b"]), "2 labels.*3 scores"),
        (lambda: join(front(), tflite_classifier(dtype="int8"), representative_dataset=TONES), "quantized already"),
        (lambda: verify(join(front(), tflite_classifier())), "Verify its front end"),
    ],
)
def test_what_cannot_be_joined_gets_a_clear_error(call, message):
    with pytest.raises(MelError, match=message):
        call()


def test_frames_that_become_a_batch_get_a_warning_and_patches_do_not(recwarn):
    with pytest.warns(MelWarning, match="23 frames as a batch.*mean over time"):
        join(front(), keras.Sequential([keras.Input([64]), keras.layers.Dense(3)]))
    patches = convert(preset("yamnet").replace({"patches": {"frames": 23, "hop": 10}}), seconds=1)
    assert Extractor(join(patches, tflite_classifier()))(TONES[0]).shape == (8, 3)
    assert not [warning for warning in recwarn if warning.category is MelWarning]


@pytest.mark.parametrize("stage", [{"length": {"frames": 23, "pad_value": -3}}, {"waveform.samples": SAMPLES}])
def test_a_front_end_of_any_length_joins_if_its_shape_is_fixed(stage):
    any_length = convert(preset("yamnet").replace(stage))
    joined = Extractor(join(any_length, tflite_classifier()))
    for clip in (TONES[1][:900], np.tile(TONES[2], 9)):
        np.testing.assert_allclose(joined(clip), keras_classifier()(Extractor(any_length)(clip)[None])[0], atol=1e-5)


def test_the_check_catches_a_wrong_join(monkeypatch):
    fed = joined_graph._fed
    monkeypatch.setattr(joined_graph, "_fed", lambda xp, x, classifier: fed(xp, x * 0.5, classifier))
    with pytest.raises(MelError, match="differs from its parts run in turn"):
        join(front(), tflite_classifier(dtype="int8"))


def test_the_command(tmp_path):
    front().save(tmp_path / "front.tflite")
    (tmp_path / "classifier.tflite").write_bytes(tflite_classifier(dtype="int8"))
    (tmp_path / "labels.txt").write_bytes("\r\n".join([*LABELS, "", ""]).encode("utf-8-sig"))
    arguments = ["front.tflite", "classifier.tflite", "--labels", "labels.txt", "--output-type", "float32"]
    result = cli("join", *arguments, "-o", "joined.tflite", cwd=tmp_path)
    assert (result.returncode, result.stderr) == (0, "")
    assert "float32 [1, 3]" in result.stdout
    assert Extractor(tmp_path / "joined.tflite").labels == LABELS
    assert "SOFTMAX" in cli("inspect", "joined.tflite", cwd=tmp_path).stdout


def test_each_of_many_outputs_keeps_its_place_and_its_name():
    x = keras.Input((23, 64))
    means = keras.layers.GlobalAveragePooling1D()(x)
    network = keras.Model(x, [keras.layers.Dense(size, name=f"of_{size}")(means) for size in range(2, 7)])
    outputs = join(front(), network).outputs
    assert [(info.name, info.shape) for info in outputs] == [(f"of_{size}", (1, size)) for size in range(2, 7)]
