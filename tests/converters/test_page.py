import base64
import io
from html.parser import HTMLParser

import numpy as np
import pytest
import soundfile
from matplotlib.image import imread

from tests.support import damaged, model, voice
from tflite_mel import MelError
from tflite_mel.converters import verify


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.pictures, self.links, self.text = set(), [], [], ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        for name, value in attributes:
            if value.startswith("data:image/png;base64,"):
                self.pictures.append(imread(io.BytesIO(base64.b64decode(value.partition(",")[2]))))
            elif name in ("src", "href"):
                self.links.append(value)

    def handle_data(self, data):
        self.text += data + "\n"


@pytest.mark.parametrize(("name", "pictures"), [("whisper", 3), ("kaldi-mfcc", 3), ("onsets-frames-cqt", 2)])
def test_a_passing_page_stands_alone(name, pictures, tmp_path):
    converted = model(name)
    report = verify(converted, [voice()], report=tmp_path / "r.html")
    page = Page(tmp_path / "r.html")
    assert (len(page.pictures), page.links) == (pictures, [])
    for words in ("\nPassed\n", f"{report.max_error:.3g}", f"{len(converted.content) / 1000:,.1f} kB", "RESHAPE"):
        assert words in page.text


def test_a_failing_page_gives_the_cause_and_keeps_names_as_text(tmp_path):
    name = '<script>alert("$x")&'
    (path := tmp_path / f"{name}.tflite").write_bytes(damaged(model("yamnet")))
    soundfile.write(audio := tmp_path / f"{name}.wav", voice(), 16000)
    report = verify(path, [audio, voice(seed=1)], report=tmp_path / "r.html")
    page = Page(tmp_path / "r.html")
    assert "script" not in page.tags
    assert all(words in page.text for words in ("\nFailed\n", report.failures[0][1:], f"{name}.tflite", f"{name}.wav"))


def test_features_of_another_shape_are_still_drawn(tmp_path):
    verify(model("yamnet"), voice(), against=np.zeros((7, 3, 5)), report=tmp_path / "r.html")
    page = Page(tmp_path / "r.html")
    assert len(page.pictures) == 2
    assert "has shape [7, 3, 5]" in page.text


def test_the_page_overwrites_no_input(tmp_path):
    (path := tmp_path / "m.html").write_bytes(model("yamnet").content)
    with pytest.raises(MelError, match="also an input"):
        verify(path, report=path)
    with pytest.raises(MelError, match=r"end its name in \.html"):
        verify(path, report=tmp_path / "a.wav")
