"""ONNX classifiers behind an ONNX front end."""

from pathlib import Path

import numpy as np
import onnx
import pytest
import soundfile
from onnx import TensorProto, helper

from tests.cli.calling import run, succeeds
from tests.detection.models import tones
from tests.onnx_files.classifiers import LABELS, dense, from_scikit_learn, model_of, of_tones
from tests.support import model, voice
from tflite_mel import Extractor, MelError, preset
from tflite_mel.converters import detect, evaluate, join
from tflite_mel.errors import AccuracyError
from tflite_mel.runtime.onnx_file import OnnxSession

slow = pytest.mark.slow


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def front(changes=None, **options):
    return model(preset("yamnet").replace(changes or {}), format="onnx", **(options or {"seconds": 1}))


def scores_of(classifier, features):
    return OnnxSession(classifier.SerializeToString()).run([np.ascontiguousarray(features)])[-1]


@pytest.mark.parametrize("opset", [8, pytest.param(13, marks=slow), pytest.param(21, marks=slow)])
def test_a_classifier_of_any_opset_with_an_open_batch(opset):
    first, classifier = front({"per_clip": {}}), dense(["batch", 1, 98, 64], opset=opset)
    joined = join(first, classifier.SerializeToString(), labels=["a", "b", "c"])
    onnx.checker.check_model(file := onnx.load_model_from_string(joined.content), full_check=True)
    assert [each.version for each in file.opset_import] == [max(opset, 11)]
    expected = scores_of(classifier, Extractor(first)(voice())[None, None])[0]
    np.testing.assert_allclose(Extractor(joined)(voice()), expected, atol=1e-5)
    assert Extractor(joined).labels == ["a", "b", "c"]


@slow
def test_a_chain_in_a_batch():
    first, chain = (
        front(seconds=1, batch=2),
        [dense([None, 98, 64], 8, opset=12, last="Relu"), dense([None, 8], opset=18)],
    )
    clips = np.stack([voice(), voice(seed=1)])
    expected = scores_of(chain[1], scores_of(chain[0], Extractor(first)(clips)))
    np.testing.assert_allclose(Extractor(join(first, chain))(clips), expected, atol=1e-5)


@slow
def test_scikit_learns_map_of_scores_brings_its_labels_and_takes_any_length():
    first, classifier = front({"mean": {}}, batch=1), from_scikit_learn(64)
    extractor = Extractor(join(first, classifier))
    [expected] = scores_of(classifier, Extractor(first)(voice(23456)).reshape(1, 64))
    assert dict(zip(extractor.labels, extractor(voice(23456)), strict=True)) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("bands_first", [pytest.param(False, marks=slow), True])
def test_a_stream_scores_each_window_of_the_whole_clip(bands_first):
    changes, classifier = {"output.bands_first": bands_first}, dense([1, 64, 30] if bands_first else [1, 30, 64])
    rows = Extractor(join(front(changes, stream=640), classifier)).stream().push(voice())
    windows = np.lib.stride_tricks.sliding_window_view(Extractor(front())(voice()), 30, 0)[::4]
    expected = [scores_of(classifier, (x if bands_first else x.T)[None])[0] for x in windows]
    assert len(rows) >= len(expected) - 1
    np.testing.assert_allclose(rows, expected[: len(rows)], atol=1e-4)


@slow
def test_a_chain_streams_behind_a_resampler():
    chain = [dense([1, 4, 64], 8, last="Relu"), dense([1, 5, 8])]
    joined = join(front(stream=1920, input_rate=48000, channels=2), chain)
    assert joined.difference < 1e-5
    assert joined.warm_up_calls >= 4


@slow
@pytest.mark.parametrize("slides", [False, True])
def test_the_detector_reports_each_tone_once(slides):
    first, options = (front(), {"stream": 1600}) if slides else (front(stream=1600), {})
    joined = join(first, of_tones(), labels=LABELS, threshold=0.8, **options)
    events = Extractor(joined).events(tones(7, ("high", 1, 1.5), ("low", 4, 4.5)))
    assert [(event.label, round(event.seconds)) for event in events] == [("high", 1), ("low", 4)]
    with pytest.raises(MelError, match="under 1, the classifier's highest"):
        join(first, of_tones(), threshold=1.5, **options)


@pytest.mark.parametrize("options", [{"seconds": 1}, pytest.param({"stream": 1600}, marks=slow)], ids=str)
def test_the_commands_take_a_joined_model(options):
    front(**options).save("mel.onnx")
    onnx.save(of_tones(), "tones.onnx")
    Path("labels.txt").write_text("low\nhigh\n")
    assert "run in turn" in succeeds("join mel.onnx tones.onnx --labels labels.txt -o joined.onnx")
    assert "labels    low, high" in succeeds("inspect joined.onnx")
    assert "takes only a .tflite" in run("export-c joined.onnx --standalone -o c").text
    assert "is not a model from join" in run("join joined.onnx tones.onnx -o mel.onnx").text
    for label in LABELS:
        Path("test", label).mkdir(parents=True)
        soundfile.write(f"test/{label}/a.wav", tones(1, (label, 0.2, 0.8)), 16000)
    assert [event.label for event in detect("joined.onnx", "test/high/a.wav")] == ["high"]
    assert evaluate("joined.onnx", "test").accuracy == 1
    if "stream" in options:
        assert evaluate("joined.onnx", "test", against="tones.onnx").agreement == 1


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("mel.onnx mel.tflite -o x.onnx", "cannot mix formats"),
        ("mel.tflite c.onnx -o x.tflite", "cannot mix formats"),
        ("mel.onnx mel.onnx -o x.onnx", "takes audio"),
        ("mel.onnx cut.onnx -o x.onnx", "damaged or cut short"),
        ("mel.onnx garbled.onnx -o x.onnx", "damaged or cut short"),
        ("mel.onnx swapped.onnx -o x.onnx", "--set output.bands_first=true"),
        ("mel.onnx two.onnx -o x.onnx", "2 inputs (x, lengths)"),
        ("mel.onnx c.onnx --calibration . -o x.onnx", "--calibration has no meaning"),
        pytest.param("mel.onnx c.onnx -o x.tflite", "End the name in .onnx", marks=slow),
    ],
)
def test_what_join_refuses(line, message):
    front().save("mel.onnx")
    model("yamnet", seconds=1).save("mel.tflite")
    onnx.save(classifier := of_tones(), "c.onnx")
    onnx.save(dense([1, 64, 98]), "swapped.onnx")
    Path("cut.onnx").write_bytes(classifier.SerializeToString()[:-40])
    Path("garbled.onnx").write_bytes(classifier.SerializeToString().replace(b"scores", b"sc\xffres"))
    classifier.graph.input.append(helper.make_tensor_value_info("lengths", TensorProto.INT64, [1]))
    onnx.save(classifier, "two.onnx")
    assert message in (result := run(f"join {line}")).text
    assert (result.status, [*Path().glob("x.*")]) == (2, [])


@slow
def test_a_classifier_that_gives_nan_fails_the_check():
    nodes = [helper.make_node("Flatten", ["x"], ["flat"]), helper.make_node("Sqrt", ["flat"], ["scores"])]
    with pytest.raises(AccuracyError, match="differs from its parts"):
        join(front(), model_of(nodes, [1, 98, 64], {}))


@slow
def test_weights_beside_the_classifier_are_taken_in_and_never_replaced():
    Path("net").mkdir()
    front().save("mel.onnx")
    onnx.save(dense([1, 98, 64]), "net/c.onnx", save_as_external_data=True, location="c.data")
    assert run("join mel.onnx net/c.onnx -o net/c.data --force").status == 2
    succeeds("join mel.onnx net/c.onnx -o joined.onnx")
    with pytest.raises(MelError, match="Give the classifier's path"):
        join("mel.onnx", Path("net/c.onnx").read_bytes())
    Path("net/c.data").unlink()
    expected = scores_of(dense([1, 98, 64]), Extractor(front())(voice())[None])[0]
    np.testing.assert_allclose(Extractor("joined.onnx")(voice()), expected, atol=1e-5)
    assert "Copy it beside the model" in run("join mel.onnx net/c.onnx -o joined.onnx").text


@pytest.mark.parametrize("location", ["../c.data", "{here}/c.data", "link.data"])
def test_weights_outside_the_classifiers_folder_are_not_read(location, tmp_path):
    Path("net").mkdir()
    onnx.save(classifier := dense([1, 98, 64]), "c.onnx", save_as_external_data=True, location="c.data")
    Path("net/link.data").symlink_to(tmp_path / "c.data")
    classifier.graph.initializer[0].external_data[0].value = location.format(here=tmp_path)
    Path("net/c.onnx").write_bytes(classifier.SerializeToString())
    with pytest.raises(MelError, match="outside its folder"):
        join(front(), "net/c.onnx")
