"""The docs' snippets run in the order in which they stand, and their links lead somewhere."""

import re
import runpy
import shlex
import shutil
from pathlib import Path

import librosa
import numpy as np
import pytest
import soundfile
import yaml
from typer.testing import CliRunner

from tests import classifiers
from tests.foreign.models import built
from tests.live.models import MICRO_WAKE_WORD, OPEN_WAKE_WORD, projection
from tests.support import ROOT, model, voice
from tflite_mel import Spec, preset
from tflite_mel.cli import app

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), ROOT / "android_demo" / "README.md"]
# tests/devices runs these, where their runtimes are installed.
NEEDS_DEVICES = re.compile("--runtime|--runner|export-c(?!.*--standalone)")


def make_what_the_docs_assume(page):
    soundfile.write("speech.flac", voice(), 16000)
    for folder in ("recordings", "my-recordings"):
        Path(folder).mkdir()
        for n in range(6):
            soundfile.write(f"{folder}/{n % 2}_speaker{n}_take.wav", voice(16000, n), 16000)
    preset("yamnet").save("spec.yaml")
    model("yamnet", stream=160).save("stream.tflite")
    (classifiers.front() if page.stem == "training" else model("yamnet")).save("mel.tflite")
    if page.name == "README.md":
        mel = librosa.feature.melspectrogram(y=voice(), sr=16000, n_fft=512, hop_length=160, n_mels=64)
        np.save("features.npy", librosa.power_to_db(mel))
    if page.stem == "replacing":
        Path("theirs.tflite").write_bytes(built(0).content)
    if page.stem == "wake-words":
        shutil.copytree(OPEN_WAKE_WORD, ".", dirs_exist_ok=True)
        shutil.copy(MICRO_WAKE_WORD / "okay_nabu.tflite", "okay_nabu_micro.tflite")
        Path("classifier.tflite").write_bytes(projection((1, 49, 10, 1), 12))
        Path("labels.txt").write_text("alexa\n")
    if page.stem == "training":
        classifiers.keras_classifier().save("classifier.keras")
        Path("classifier.tflite").write_bytes(classifiers.tflite_classifier())
        Path("labels.txt").write_text("\n".join(classifiers.LABELS))


def test_the_generated_pages_are_current():
    pages = runpy.run_path(str(ROOT / "docs/generate.py"))["pages"]()
    stale = [path.name for path, text in pages.items() if path.read_text(encoding="utf-8") != text]
    assert (len(pages), stale) == (2, []), "Run: .venv/bin/python docs/generate.py"


def run_command(line):
    if line.startswith("tflite-mel ") and not NEEDS_DEVICES.search(line):
        result = CliRunner().invoke(app, shlex.split(line, comments=True)[1:], catch_exceptions=False)
        assert result.exit_code == 0, f"{line}\n{result.output}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_page(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    make_what_the_docs_assume(page)
    text = page.read_text(encoding="utf-8")
    for code in re.findall(r"```python\n(# features.py\n.*?)```", text, re.DOTALL):
        Path("features.py").write_text(code)
    snippets = re.findall(r"```(python|yaml|sh)\n(.*?)```", text, re.DOTALL)
    for language, code in sorted(snippets, key=lambda snippet: snippet[0] != "yaml"):
        if language == "python":
            exec(code, {})
        elif language == "sh":
            for line in code.splitlines():
                run_command(line)
        elif "data_files" in code:
            Path("pipeline.yaml").write_text(code)
        else:
            Spec(**yaml.safe_load(code))
    links = [link.partition("#")[0] for link in re.findall(r"[^[]\]\(([^)]+)\)", text)]
    assert [link for link in links if not (page.parent / link).exists()] == []
