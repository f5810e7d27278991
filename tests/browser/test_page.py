"""The page, used as a visitor uses it: with dropped files."""

import io
import re
from pathlib import Path

import numpy as np
import pytest
import soundfile

from android_demo.host import event_fixtures
from android_demo.host.parity_fixtures import staged
from android_demo.keywords.measure import CONDITIONS, dictation
from tests import docs
from tests.browser.visiting import brightness, drop, heard, saved, scores, show, wait_for, wait_to_hear, wav
from tests.live.models import projection
from tests.support import LN_MAGNITUDE, assert_same_levels, model, voice
from tflite_mel import Extractor, preset
from tflite_mel.converters import convert, join
from tflite_mel.runtime.model import with_checksum

pytestmark = pytest.mark.devices


def all_that_is_shown(page):
    texts = page.locator("#status, .model, #bars, #events, #no-events").all_inner_texts()
    return texts, brightness(page).tolist(), page.is_enabled("#save-features"), page.is_enabled("#save-audio")


def test_a_dropped_recording_is_heard_and_runs_again_on_each_dropped_model(page, digits, tmp_path):
    drop(page, {"<b>digits.wav": digits.read_bytes()})
    wait_for(page, "#status", "<b>digits.wav, ")
    assert heard(page) == "three seven one"

    own = convert(preset("yamnet").replace({"mel.bands": 24, "output.bands_first": True}), input_rate=44100)
    drop(page, {"own.tflite": own.content})
    wait_for(page, "#features .model", "own.tflite, 24 bands")
    joined = join(model("yamnet", stream=480), projection((1, 7, 64), 2), labels=["<i>yes", "no"])
    drop(page, {"joined.tflite": joined.content})
    wait_for(page, "#scores .model", "joined.tflite")
    wait_for(page, "#status", "<b>digits.wav, ")
    assert page.locator("#bars .label").all_inner_texts() == ["<i>yes", "no"]
    assert heard(page) == ""
    assert "--threshold" in page.inner_text("#no-detector:visible")

    features, audio, _ = saved(page, tmp_path)
    np.testing.assert_allclose(audio, soundfile.read(digits)[0], rtol=0)
    assert_same_levels(features, Extractor(own)(audio), LN_MAGNITUDE)


def test_a_dropped_model_with_a_detector_lists_its_events_with_their_times(page):
    own = event_fixtures.tone_model(labels=["<img src=x>low", "high &amp;", "silence"])
    pcm = event_fixtures.tones()
    show(page, "tones.wav", wav(pcm, 16000, "PCM_16"), own=own)
    expected = Extractor(own).events(pcm)
    assert heard(page) == "<img src=x>low high &amp; <img src=x>low"
    assert page.locator("#events .seconds").all_inner_texts() == [f"{event.seconds:.2f} s" for event in expected]
    shown = [float(text) for text in page.locator("#events .score").all_inner_texts()]
    assert shown == pytest.approx([event.score for event in expected], abs=0.006)
    assert page.inner_text("#no-events") == ""
    assert page.is_hidden("#no-detector")
    show(page, "silence.wav", wav(np.zeros(8000), 16000))
    assert (heard(page), page.inner_text("#no-events")) == ("", "No score passed the threshold of 0.8.")


def test_a_refused_microphone_says_how_to_allow_it(page, digits):
    show(page, "digits.wav", digits.read_bytes())
    before = all_that_is_shown(page)
    page.click("#listen")
    assert "The microphone was refused. Allow it" in page.wait_for_selector("#error").inner_text()
    assert page.inner_text("#listen") == "Listen"
    assert all_that_is_shown(page) == before


def test_each_wrong_file_is_named_and_leaves_what_was_shown(page, digits, tmp_path):
    for name, samples in {"click.wav": 10, "long.wav": 301 * 8000, "voice.flac": 8000}.items():
        soundfile.write(tmp_path / name, np.resize(voice(), samples), 8000)
    # Format 4 has no `growth`, without which this model's shape is unknown.
    limited = convert(staged({"limit": {"most": 30}})).content
    files = {
        "notes.txt": (b"Not audio", "is neither a .tflite model nor audio"),
        "empty.wav": (b"", "is neither a .tflite model nor audio"),
        "click.wav": ((tmp_path / "click.wav").read_bytes(), "too short"),
        "long.wav": ((tmp_path / "long.wav").read_bytes(), "too long"),
        "text.tflite": (b"Not a model", "not a .tflite file"),
        "half.tflite": (model("yamnet").content[:9000], "cut short"),
        "classifier.tflite": (projection((1, 7, 64), 2), "tflite-mel join"),
        "limit.tflite": (with_checksum(limited.replace(b'"growth"', b'"unread"')), "Convert it again"),
        "nan.wav": (wav(np.r_[voice(), np.nan], 48000), "must be finite"),
        "batch.tflite": (model("yamnet", samples=400, batch=2).content, "without --batch"),
    }
    show(page, "digits.wav", digits.read_bytes())
    before = all_that_is_shown(page)
    for name, (content, message) in files.items():
        drop(page, {name: content})
        wait_for(page, "#error", name)
        wait_for(page, "#status", "digits.wav, ")
        assert message in page.inner_text("#error")
        assert all_that_is_shown(page) == before
    page.set_input_files("#file", tmp_path / "voice.flac")
    wait_for(page, "#status", "voice.flac, 1.0 s")
    assert page.is_hidden("#error")


def test_unpadded_digits_are_named(page, takes):
    labels, named = page.locator("#bars .label").all_inner_texts(), 0
    for number, take in enumerate(takes):
        show(page, f"{number}.wav", wav(take.audio, 8000, "PCM_16"))
        named += heard(page) == labels[take.digit]
    print(f"{named} of {len(takes)} named")
    assert len(takes) == 60
    assert named >= 57


def test_a_long_recording_shows_every_word_from_its_first_sample_to_its_last(page, takes):
    spoken = [takes[6 * digit + digit % 6] for digit in range(10)] * 3
    pcm = dictation(spoken, 8000, *CONDITIONS["close, quiet room"])[0][8000:-8000]
    show(page, "long.wav", wav(pcm, 8000, "PCM_16"))
    labels = page.locator("#bars .label").all_inner_texts()
    assert heard(page).split() == [labels[take.digit] for take in spoken]


def test_a_model_that_cannot_take_the_recording_leaves_no_stale_scores(page, digits):
    show(page, "digits.wav", digits.read_bytes())
    drop(page, {"long.tflite": model("mlperf-anomaly").content})
    wait_for(page, "#error", "too short for the front end, which needs 7.97 s")
    wait_for(page, "#status", "digits.wav is kept")
    assert (heard(page), max(scores(page)), np.ptp(brightness(page))) == ("", 0, 0)
    assert page.is_disabled("#save-features")
    drop(page, {"short.tflite": model("yamnet").content})
    wait_to_hear(page, "three seven one")


def test_no_file_of_several_is_ignored(page, takes):
    front_ends = {"first.tflite": model("yamnet").content, "second.tflite": model("whisper").content}
    recordings = {f"{digit}.wav": wav(takes[6 * digit].audio, 8000) for digit in (2, 5)}
    drop(page, {"bad.tflite": b"Not a model", "notes.txt": b"Not audio", **recordings, **front_ends, "z.wav": b""})
    wait_for(page, "#status", "2.wav, ")
    refused = [re.match(r"\w+\.\w+", line)[0] for line in page.locator("#error p").all_inner_texts()]
    assert sorted(refused) == ["bad.tflite", "notes.txt", "second.tflite", "z.wav"]
    assert "first.tflite" in page.inner_text("#features .model")
    assert heard(page) == "two"
    assert page.locator("#recordings option").all_inner_texts() == list(recordings)
    page.select_option("#recordings", "5.wav")
    wait_to_hear(page, "five")


@pytest.mark.parametrize(
    ("subtype", "kind"), [("PCM_16", "WAV"), ("PCM_16", "FLAC"), ("PCM_U8", "WAV"), ("FLOAT", "WAV")]
)
def test_samples_have_the_scale_that_python_reads(page, tmp_path, subtype, kind):
    content = wav(np.stack([voice(), voice(seed=1)], 1), 16000, subtype, kind)
    show(page, "voice", content, own=model("yamnet"))
    expected = soundfile.read(io.BytesIO(content), dtype="float32")[0].mean(1)
    np.testing.assert_array_equal(saved(page, tmp_path)[1], expected)


@pytest.mark.parametrize("blocked", [r"\.wasm$", r"/wasm/.*\.js$", r"\.tflite$"])
@pytest.mark.parametrize("failure", ["abort", "missing"])
def test_a_part_that_does_not_load_is_explained(browser, site, digits, blocked, failure):
    with browser.new_page() as page:
        page.route(
            re.compile(blocked), lambda route: route.abort() if failure == "abort" else route.fulfill(status=404)
        )
        page.goto(site)
        wait_for(page, "#status", "could not start")
        message = page.inner_text("#error")
        assert re.match(r"LiteRT.js did not load from wasm/\. Check|.*models/mel-\d+\.tflite .*\. Check", message)
        assert "Error" not in message
        drop(page, {"digits.wav": digits.read_bytes()})
        assert page.inner_text("#error") == message


def test_the_recipe(browser, site, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    docs.follow("web_demo/README.md", "run a model in the browser")
    page, logged = browser.new_page(), []
    page.on("console", lambda message: logged.append(message.text))
    page.route(re.compile(r"/(app\.js|mel\.tflite)$"), lambda route: route.fulfill(path=Path(route.request.url).name))
    page.route(f"{site}own", lambda route: route.fulfill(body="", content_type="text/html"))
    page.goto(f"{site}own")
    page.evaluate("import('/app.js')")
    assert logged[-2:] == ["98,64: 6272 values", "98 frames of 64 bands"]
