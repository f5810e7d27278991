"""The page, used as a visitor uses it."""

import base64
import contextlib
import os
import re
from pathlib import Path

import numpy as np
import pytest
import scipy.signal
import soundfile

from android_demo.keywords.digits import read_takes
from android_demo.keywords.measure import CONDITIONS, dictation
from android_demo.make_assets import ASSETS
from tests import docs
from tests.live.models import projection
from tests.support import LN_MAGNITUDE, assert_same_levels, cli, model, voice
from tflite_mel import Extractor, preset
from tflite_mel.converters import convert, join

pytestmark = pytest.mark.devices

FAKE_MICROPHONE = "--use-fake-device-for-media-stream"
DROP = """([name, content]) => {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([Uint8Array.fromBase64(content)], name));
  document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
}"""


@contextlib.contextmanager
def visit(browser, site, **options):
    """Once the page is ready. It must load nothing from another host, and throw nothing."""
    page, requests, errors = browser.new_page(**options), [], []
    page.set_default_timeout(120_000)
    page.context.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", lambda error: errors.append(error))
    page.goto(site)
    page.wait_for_selector("#listen:enabled")
    yield page
    page.close()
    assert {url.removeprefix("blob:")[: len(site)] for url in requests} == {site}
    assert errors == []


@pytest.fixture(scope="module")
def browser(launch):
    with launch(FAKE_MICROPHONE, "--deny-permission-prompts") as browser:
        yield browser


@pytest.fixture
def page(browser, site):
    with visit(browser, site, viewport={"width": 360, "height": 740}) as page:
        yield page
        assert page.evaluate("document.documentElement.scrollWidth") <= 360


@pytest.fixture(scope="module")
def digits(tmp_path_factory):
    """A recording of "three seven one", from the dataset's test takes."""
    first = [take for take in read_takes(Path(os.environ["TFLITE_MEL_SPOKEN_DIGITS"])) if take.number == 0]
    pcm = dictation([first[6 * digit + digit % 6] for digit in (3, 7, 1)], 44100, *CONDITIONS["close, quiet room"])[0]
    soundfile.write(path := tmp_path_factory.mktemp("audio") / "digits.wav", pcm, 44100)
    return path


def drop(page, name, content):
    page.evaluate(DROP, [name, base64.b64encode(content).decode()])


def wait_for(page, selector, text):
    page.locator(selector, has_text=text).wait_for()


def saved(page, folder):
    """The features, the audio and its rate."""
    for button in ("#save-features", "#save-audio"):
        with page.expect_download() as download:
            page.click(button)
        download.value.save_as(folder / download.value.suggested_filename)
    return np.load(folder / "features.npy"), *soundfile.read(folder / "audio.wav", dtype="float32")


def likeness(piece, audio):
    """The correlation of a piece with the stretch of audio that is most like it."""
    start = scipy.signal.correlate(audio, piece, "valid").argmax()
    return np.corrcoef(piece, audio[start : start + len(piece)])[0, 1]


def test_the_microphone_gives_pythons_features_and_the_spoken_digits(launch, site, digits, tmp_path):
    flags = FAKE_MICROPHONE, "--use-fake-ui-for-media-stream", f"--use-file-for-fake-audio-capture={digits}"
    with launch(*flags) as browser, visit(browser, site) as page:
        empty = page.locator("canvas").screenshot()
        page.click("#listen")
        # The recording loops, so a busy machine that drops a word gets another try.
        wait_for(page, "#words", "three seven one")
        assert page.locator("canvas").screenshot() != empty
        assert all(text.endswith(" ms") for text in page.locator(".time strong").all_inner_texts())
        page.click("#listen")
        features, audio, rate = saved(page, tmp_path)

    front_end = ASSETS / f"mel-{rate}.tflite"
    assert_same_levels(features, Extractor(front_end)(audio), LN_MAGNITUDE)
    assert cli("verify", front_end, "audio.wav", "--against", "features.npy", cwd=tmp_path).returncode == 0
    played = scipy.signal.resample_poly(soundfile.read(digits)[0], rate, 44100)
    loudest = abs(played).argmax()
    assert likeness(played[loudest - 500 : loudest + 500], audio) > 0.95


def test_a_dropped_recording_is_heard_and_runs_again_on_each_dropped_model(page, digits, tmp_path):
    drop(page, "<b>digits.wav", digits.read_bytes())
    wait_for(page, "#status", "<b>digits.wav, ")
    assert page.inner_text("#words output") == "three seven one"

    own = convert(preset("yamnet").replace({"mel.bands": 24, "output.bands_first": True}), input_rate=44100)
    drop(page, "own.tflite", own.content)
    wait_for(page, "#features .model", "own.tflite, 24 bands")
    joined = join(model("yamnet", stream=480), projection((1, 7, 64), 2), labels=["<i>yes", "no"])
    drop(page, "joined.tflite", joined.content)
    wait_for(page, "#scores .model", "joined.tflite")
    wait_for(page, "#status", "<b>digits.wav, ")
    assert page.locator("#bars .label").all_inner_texts() == ["<i>yes", "no"]

    features, audio, _ = saved(page, tmp_path)
    np.testing.assert_allclose(audio, soundfile.read(digits)[0], rtol=1e-4)
    assert_same_levels(features, Extractor(own)(audio).T, LN_MAGNITUDE)


def test_a_refused_microphone_says_how_to_allow_it(page):
    page.click("#listen")
    assert "The microphone was refused. Allow it" in page.wait_for_selector("#error").inner_text()
    assert page.inner_text("#listen") == "Listen"


def test_each_wrong_file_is_named_and_the_page_goes_on(page, tmp_path):
    for name, samples in {"click.wav": 10, "long.wav": 301 * 8000, "voice.flac": 8000}.items():
        soundfile.write(tmp_path / name, np.resize(voice(), samples), 8000)
    files = {
        "notes.txt": (b"Not audio", "is neither a .tflite model nor audio"),
        "empty.wav": (b"", "is neither a .tflite model nor audio"),
        "click.wav": ((tmp_path / "click.wav").read_bytes(), "too short"),
        "long.wav": ((tmp_path / "long.wav").read_bytes(), "too long"),
        "text.tflite": (b"Not a model", "not a .tflite file"),
        "half.tflite": (model("yamnet").content[:9000], "cut short"),
        "classifier.tflite": (projection((1, 7, 64), 2), "tflite-mel join"),
        "integer.tflite": (model("yamnet", stream=160, precision="int16x8").content, "--precision float32"),
    }
    for name, (content, message) in files.items():
        drop(page, name, content)
        wait_for(page, "#error", name)
        assert message in page.inner_text("#error")
    page.set_input_files("#file", tmp_path / "voice.flac")
    wait_for(page, "#status", "voice.flac, 1.0 s")
    assert page.is_hidden("#error")


def test_the_recipe(browser, site, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    docs.follow(docs.TASKS / "browser.md")
    page, logged = browser.new_page(), []
    page.on("console", lambda message: logged.append(message.text))
    page.route(re.compile(r"/(app\.js|mel\.tflite)$"), lambda route: route.fulfill(path=Path(route.request.url).name))
    page.route(f"{site}own", lambda route: route.fulfill(body="", content_type="text/html"))
    page.goto(f"{site}own")
    page.evaluate("import('/app.js')")
    assert logged[-2:] == ["98,64: 6272 values", "98 frames of 64 bands"]
