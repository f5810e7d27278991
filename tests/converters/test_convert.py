import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter

from tests.support import damaged, model, voice
from tflite_mel import MelError, MelWarning, preset
from tflite_mel.converters import convert, verify
from tflite_mel.converters.tflite import operators, serializer
from tflite_mel.reference.driver import reference_features
from tflite_mel.runtime import flatbuffer

KINDS = [
    {},
    {"seconds": 1, "batch": 3},
    {"stream": 320},
    {"precision": "float16"},
    {"seconds": 1, "precision": "int16x8"},
]


def test_the_signature_works_on_a_plain_interpreter_at_any_length():
    interpreter = Interpreter(model_content=model("whisper").content)
    interpreter.allocate_tensors()
    interpreter.invoke()
    assert list(interpreter.get_output_details()[0]["shape"]) == [1, 80, 100]
    run = interpreter.get_signature_runner("serving_default")
    for samples in (999, 50000):
        audio = voice(samples)
        expected = reference_features(audio, preset("whisper"))
        np.testing.assert_allclose(run(waveform=audio[None])["features"][0], expected, atol=2.5e-4)


@pytest.mark.parametrize("options", KINDS)
def test_the_file_is_builtin_aligned_and_carries_its_spec(options):
    converted = model("yamnet", **options)
    graph = serializer.unpack(converted.content)
    names = [operators.op_name(graph, op) for op in graph.subgraphs[0].operators]
    assert names == [op.name for op in converted.operators]
    assert not {"CUSTOM", "RFFT2D", "COMPLEX_ABS"} & set(names)
    assert all(buffer.span(0)[0] % 16 == 0 for buffer in flatbuffer.root(converted.content).items(4))
    assert converted.spec == preset("yamnet")
    if options.keys() & {"seconds", "stream"}:
        assert all(t.shapeSignature is None or min(t.shapeSignature) > 0 for t in graph.subgraphs[0].tensors)


@pytest.mark.parametrize("options", KINDS)
def test_the_same_input_gives_the_same_bytes(options):
    assert convert("yamnet", **options).content == model("yamnet", **options).content


@pytest.mark.parametrize(
    ("window", "hop", "n_fft", "bands", "kilobytes"),
    [(400, 160, 400, 80, 100), (400, 160, 512, 64, 120), (1024, 256, 1024, 80, 230), (2048, 512, 2048, 229, 700)],
)
def test_size(window, hop, n_fft, bands, kilobytes):
    spec = preset("whisper").replace(
        {"frames": {"length": window, "hop": hop}, "fourier.n_fft": n_fft, "mel.bands": bands}
    )
    assert len(convert(spec, seconds=1).content) <= 1000 * kilobytes


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"samples": 399}, "at least 400"),
        ({"samples": 16000, "seconds": 1}, "only one of"),
        ({"seconds": float("nan")}, "above 0"),
        ({"batch": 0}, "from 1 to"),
        ({"batch": 4096, "seconds": 600}, "would hold over"),
        ({"stream": 200}, "multiple of the hop, 160"),
        ({"precision": "int4"}, "must be one of float32"),
        ({"precision": "int16x8"}, "static shapes"),
        ({"target": "micro"}, "static shapes"),
        ({"target": "micro", "seconds": 1, "precision": "float16"}, "DEQUANTIZE"),
        ({"target": "gpu", "seconds": 1, "precision": "int16x8"}, "floats throughout"),
        ({"seconds": 1, "precision": "int16x8", "input_type": "float32"}, "--input-type"),
        ({"output_type": "int8"}, "--calibration"),
        ({"output_scale": 0.1}, "--output-type"),
        ({"output_type": "int8", "output_scale": 0.1, "output_zero_point": 200}, "-128 to 127"),
        ({"tolerance": -1}, "above 0"),
        ({"tolerance": 1e-9}, "fails its accuracy check"),
    ],
)
def test_what_cannot_be_done_is_refused(options, message):
    with pytest.raises(MelError, match=message):
        convert("yamnet", **options)


def test_a_huge_prime_fft_is_refused_before_it_is_built():
    with pytest.raises(MelError, match="no small factors"):
        convert(preset("yamnet").replace({"fourier.n_fft": 32749, "frames.length": 32749}))


def test_empty_bands_get_a_warning():
    with pytest.warns(MelWarning, match="1 of the 128 mel bands"):
        convert("ast")


@pytest.mark.parametrize("name", ["yamnet", "whisper", "kaldi-mfcc"])
def test_verify_fails_a_model_with_one_damaged_constant(name):
    assert verify(model(name)).passed
    report = verify(damaged(model(name)))
    assert not report.passed
    assert "over the limit" in report.failures[0]


def test_verify_fails_nan_and_a_wrong_shape():
    content = model("yamnet").content
    offset = np.float32(0.001).tobytes()
    assert "NaN" in verify(content.replace(offset, np.float32(-1).tobytes()), tolerance=1e6).failures[0]
    assert "shape" in verify(content.replace(b'"bands":64', b'"bands":63'), tolerance=1e6).failures[0]


def test_the_report_counts_what_it_leaves_out():
    audio = np.concatenate([voice(), np.zeros(16000, np.float32)])
    report = verify(model("kaldi-fbank"), [audio])
    levels = reference_features(audio, preset("kaldi-fbank")) * 10 / np.log(10)
    assert report.cells_left_out == (levels < levels.max() - 80).sum() > 0
    assert report.cells + report.cells_left_out == levels.size
    assert 0 < report.mean_error_db < report.p99_error_db < report.max_error_db < 0.01


def test_verify_needs_audio_that_it_can_use():
    with pytest.raises(MelError, match="no audio"):
        verify(model("yamnet"), [])
    with pytest.raises(MelError, match=r"clip 2.*too short"):
        verify(model("yamnet"), [voice(), voice(100)])
