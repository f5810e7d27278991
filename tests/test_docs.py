"""The docs' Python runs, their Specs load, and their links lead somewhere."""

import re

import pytest
import soundfile
import yaml

from tests.support import ROOT, model, voice
from tflite_mel import Spec

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    soundfile.write("speech.flac", voice(), 16000)
    model("yamnet").save("mel.tflite")
    model("yamnet", stream=160).save("stream.tflite")
    text = page.read_text(encoding="utf-8")
    for language, code in re.findall(r"```(python|yaml)\n(.*?)```", text, re.DOTALL):
        exec(code, {}) if language == "python" else Spec(**yaml.safe_load(code))
    assert [link for link in re.findall(r"\]\(([^)]+)\)", text) if not (page.parent / link).exists()] == []
