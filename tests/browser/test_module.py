"""The JavaScript module gives what Python's Extractor gives, on the cases that the Kotlin module is held to."""

import base64
import re

import numpy as np
import pytest

from android_demo.host import make_fixtures, parity_fixtures
from tests.examples import EXAMPLES, example_spec, random_spec
from tests.support import DATA, LN_MAGNITUDE, assert_same_in_range, assert_same_levels, damaged, model
from tflite_mel import Extractor, preset
from tflite_mel.converters import convert
from tflite_mel.converters.verification import scoring
from tflite_mel.runtime.model import Model

pytestmark = pytest.mark.devices

SET_UP = """async () => {
  window.mel = await import("/mel.js");
  await mel.loadLiteRt("/wasm/");
}"""
CALL = """async ([content, samples, body]) => {
  const [bytes, pcm] = [Uint8Array.fromBase64(content), new Int16Array(Uint8Array.fromBase64(samples).buffer)];
  const plain = (_, value) => (value instanceof Float32Array ? Array.from(value) : value);
  let model;
  try {
    model = await mel.openModel(bytes);
    return JSON.parse(JSON.stringify(await eval(`async () => ${body}`)(), plain));
  } catch (error) {
    if (error instanceof mel.MelError) return { refusal: error.message };
    throw error;
  } finally {
    await model?.close();
  }
}"""
EACH_CLIP = """{{
  const results = [];
  for (const samples of {}) {{
    const clip = pcm.subarray(0, samples * model.channels);
    results.push(await (model.classify?.(clip) ?? model.extract(clip)));
  }}
  return results;
}}"""
# No push waits for the one before it, and another stream runs in between.
IN_PIECES = """{
  const [stream, other, pushes] = [model.stream(), model.stream(), []];
  await stream.push(pcm);
  await stream.reset();
  for (let start = 0, size = 0; start < pcm.length; start += size) {
    size = model.channels * [1, 0, 333, 2, 2000, 17][pushes.length % 6];
    pushes.push(stream.push(new Float32Array(pcm.subarray(start, start + size)).map((value) => value / 32768)));
    other.push(pcm.subarray(0, size));
  }
  return (await Promise.all([...pushes, stream.flush(), other.flush().then(() => [])])).flat();
}"""


@pytest.fixture(scope="module")
def page(site, launch):
    with launch() as browser:
        page = browser.new_page()
        page.route(f"{site}blank", lambda route: route.fulfill(body="", content_type="text/html"))
        page.goto(f"{site}blank")
        page.evaluate(SET_UP)
        yield page


def call(page, content, body, pcm=b""):
    """The result of a function's body in JavaScript, which has `model`, its `bytes` and `pcm`."""
    return page.evaluate(CALL, [base64.b64encode(data).decode() for data in (content, bytes(pcm))] + [body])


@pytest.fixture(scope="module")
def audio():
    """It starts at the loudest sample, so that a wrong edge shows."""
    speech = make_fixtures.speech() / np.float32(32768)
    return speech[abs(speech[:-16000]).argmax() :][:16000]


def has_no_rule_for_its_shape(converted):
    grid, options = converted.spec.graph.output.node.grid, converted.options
    is_open = not (options.samples or options.stream or grid.fixed)
    return is_open and (len(grid.roundings) > bool(converted.timing.rounding) or converted.spec.graph.layout.flatten)


def assert_as_in_python(page, converted, audio):
    pcm, lengths = parity_fixtures.as_recorded(audio, converted), parity_fixtures.clip_lengths(converted)
    lengths = lengths[:1] if converted.options.samples and converted.timing.upset_by_silence else lengths
    results = call(page, converted.content, EACH_CLIP.format(lengths), pcm)
    if unsupported := {tensor.dtype for tensor in converted.inputs + converted.outputs} - {"float32", "int32", "uint8"}:
        assert re.search(f"is ({'|'.join(unsupported)}), which LiteRT.js does not have", results["refusal"])
        return
    if has_no_rule_for_its_shape(converted):
        assert "Convert it with --seconds" in results["refusal"]
        return
    assert isinstance(results, list), results
    extractor = Extractor(converted)
    for samples, result in zip(lengths, results, strict=True):
        expected = extractor(pcm[:samples])
        if converted.labels:
            limit = parity_fixtures.describe_scores(extractor, pcm[: lengths[0]])
            np.testing.assert_allclose(result, expected.reshape(-1, limit["row_size"]), atol=limit["tolerance"])
        elif scoring.unit_of(converted.spec) == "dB":
            assert_same_levels(np.reshape(result["values"], result["shape"]), expected, LN_MAGNITUDE)
        else:
            assert_same_in_range(np.reshape(result["values"], result["shape"]), expected)
    if converted.options.stream:
        whole = "model.classify?.(pcm) ?? (await model.extract(pcm)).frames()"
        assert call(page, converted.content, IN_PIECES, pcm) == call(page, converted.content, whole, pcm)


@pytest.mark.parametrize("name", [name for name, case in make_fixtures.CASES.items() if "int" not in name])
def test_edges_and_layouts(page, audio, name):
    case = make_fixtures.CASES[name]
    assert_as_in_python(page, convert(preset("yamnet").replace(case.changes), **case.options), audio)


def test_the_shape_of_each_stages_features(page, subtests):
    """LiteRT.js writes past an output whose shape it was told wrongly."""
    lengths = [6007, 48999, 64000]
    for number, spec in enumerate([*(example_spec(*each) for each in EXAMPLES), *map(random_spec, range(20))]):
        with subtests.test(number):
            converted = convert(spec)
            shapes = call(page, converted.content, f"{lengths}.map((samples) => model.file.resultShape(samples))")
            if has_no_rule_for_its_shape(converted):
                assert "Convert it with --seconds" in shapes["refusal"]
            else:
                assert shapes == [list(spec.shape(samples)) for samples in lengths]


def test_resampling_and_channels(page, audio, subtests):
    for name, converted in parity_fixtures.front_ends():
        with subtests.test(name):
            assert_as_in_python(page, converted, audio)


def test_joined_models(page, audio, subtests):
    for name, converted in parity_fixtures.joined_models(Extractor(model("yamnet"))(audio)):
        with subtests.test(name):
            assert_as_in_python(page, converted, audio)


@pytest.mark.parametrize("path", sorted(DATA.rglob("*.tflite")), ids=lambda path: str(path.relative_to(DATA)))
def test_each_stored_format(page, audio, path):
    assert_as_in_python(page, Model(path.read_bytes()), audio)


def test_frames_have_their_bands_in_any_layout(page, audio):
    spec = preset("yamnet").replace({"patches": {"frames": 6, "hop": 4}, "output.bands_first": True})
    converted, pcm = convert(spec), np.rint(audio * 32767).astype("<i2")
    frames = call(page, converted.content, "(await model.extract(pcm)).frames()", pcm)
    assert_same_levels(np.array(frames), spec.graph.as_matrix(Extractor(converted)(pcm)), LN_MAGNITUDE)


@pytest.mark.parametrize(
    ("options", "body", "message"),
    [
        ({}, "model.extract(new Float32Array(399))", "needs at least 400"),
        ({}, "model.extract(new Float32Array(2 ** 24))", "too long for one call"),
        ({}, "model.extract(new Float32Array(400).fill(NaN))", "must be finite"),
        ({}, "model.extract(new Float32Array(400).fill(3000))", "divide by 32768"),
        ({}, "model.extract([0, 0])", "must be a Float32Array"),
        ({}, "model.stream()", "with --stream N"),
        ({}, "mel.MelClassifier.open(bytes)", "Open it with MelExtractor"),
        ({}, "mel.openModel('/none.tflite')", "status 404"),
        ({}, "mel.openModel(bytes.subarray(0, 5000))", "cut short"),
        ({}, "mel.openModel(new Blob(['RIFF']))", "not a .tflite"),
        ({}, "(model.close(), model.extract(new Float32Array(400)))", "is closed"),
        ({"samples": 400}, "model.extract(new Float32Array(401))", "at most 400"),
        ({"samples": 400, "batch": 2}, "0", "without --batch"),
        ({"channels": 2}, "model.extract(new Float32Array(801))", "2 interleaved channels"),
    ],
)
def test_a_refusal_names_the_cause(page, options, body, message):
    assert message in call(page, model("yamnet", **options).content, body)["refusal"]


def test_an_edited_model_is_refused(page):
    assert "changed since it was converted" in call(page, damaged(model("yamnet")), "0")["refusal"]
