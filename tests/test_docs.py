"""The docs' snippets run in the order in which they stand, and their links lead somewhere."""

import os
import re
import runpy
import shutil
from pathlib import Path

import librosa
import numpy as np
import pytest
import soundfile

from tests import classifiers
from tests.docs import TASKS, follow
from tests.foreign.models import built
from tests.live.models import MICRO_WAKE_WORD, projection
from tests.support import ROOT, model, voice
from tflite_mel import Spec, load_audio, preset

REFERENCE = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("*_demo/README.md"))]


def name_of(page):
    return str(page.relative_to(ROOT))


@pytest.fixture
def _what_the_docs_assume(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    soundfile.write("speech.flac", voice(), 16000)
    for folder in ("recordings", "my-recordings"):
        Path(folder).mkdir()
        for n in range(6):
            soundfile.write(f"{folder}/{n % 2}_speaker{n}_take.wav", voice(16000, n), 16000)
    preset("yamnet").save("spec.yaml")
    model("yamnet", stream=160).save("stream.tflite")
    model("yamnet").save("mel.tflite")


def add_what_it_assumes(page):
    if page.stem in ("replacing", "speed-up"):
        Path("theirs.tflite").write_bytes(built(0).content)
    if page.stem == "wake-words":
        shutil.copy(MICRO_WAKE_WORD / "okay_nabu.tflite", "okay_nabu_micro.tflite")
        Path("classifier.tflite").write_bytes(projection((1, 49, 10, 1), 12))
    if page.stem == "training":
        classifiers.front().save("mel.tflite")
        classifiers.keras_classifier().save("classifier.keras")
        Path("classifier.tflite").write_bytes(classifiers.tflite_classifier())
        Path("labels.txt").write_text("\n".join(classifiers.LABELS))
    if page.stem == "librosa":
        Path("classifier.tflite").write_bytes(projection((1, 40), 2))
        Path("labels.txt").write_text("dog\nsiren\n")
    if page.stem == "features-differ":
        model(Spec.from_librosa(sr=16000, n_fft=512, hop_length=160, n_mels=64).with_db(top_db=80)).save("mel.tflite")
    if page.stem == "wake-word":
        words = os.environ.get("TFLITE_MEL_WORDS")
        word = load_audio(Path(words, "alexa.wav"), 16000) if words else voice()
        heard = librosa.resample(np.pad(word, 32000), orig_sr=16000, target_sr=48000)
        soundfile.write("microphone.wav", np.stack([heard, heard], 1), 48000)


@pytest.mark.usefixtures("_what_the_docs_assume")
@pytest.mark.parametrize("page", REFERENCE, ids=name_of)
def test_page(page):
    add_what_it_assumes(page)
    follow(page)


#: What each task's commands must print. tests/frameworks follows PyTorch's, and tests/browser the browser's.
PRINTS = {
    "librosa": r"scores.npy: float32 \[2\]",
    "wake-word": r"s\talexa 0\.9" if os.environ.get("TFLITE_MEL_WORDS") else r"s\talexa 0\.0",
    "speed-up": "fast.tflite",
    "features-differ": r"--set mel.scale=htk.*\npassed",
    "huggingface": r"passed +c against",
    "microcontroller": r"mel\.o\n.*audio\.o",
    "ios-and-flutter": f"\n{98 * 64}\n",
}
HEAVY = ("huggingface", "microcontroller", "ios-and-flutter")


@pytest.mark.usefixtures("_what_the_docs_assume")
@pytest.mark.parametrize("task", [pytest.param(task, marks=[pytest.mark.devices] * (task in HEAVY)) for task in PRINTS])
def test_task(task):
    add_what_it_assumes(page := TASKS / f"{task}.md")
    assert re.search(PRINTS[task], printed := follow(page), re.DOTALL), printed


def test_every_task_is_followed():
    assert {page.stem for page in TASKS.iterdir()} == {*PRINTS, "pytorch", "browser"}


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*REFERENCE, *sorted(TASKS.iterdir())], ids=name_of)
def test_links(page):
    prose = re.sub("```.*?```", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    for link in re.findall(r"[^[]\]\(([^)]+)\)", prose):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


def test_the_generated_pages_are_current():
    pages = runpy.run_path(str(ROOT / "docs/generate.py"))["pages"]()
    stale = [path.name for path, text in pages.items() if path.read_text(encoding="utf-8") != text]
    assert (len(pages), stale) == (2, []), "Run: .venv/bin/python docs/generate.py"
