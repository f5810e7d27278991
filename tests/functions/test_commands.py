"""`convert` and `match` on a function, as people run them."""

import os
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

from tests.support import assert_same_in_range, recordings, voice
from tflite_mel import Extractor, MelError, Spec, preset
from tflite_mel.cli import app
from tflite_mel.converters import convert
from tflite_mel.importers.functions.calling import file_of

FEATURES = """\
import numpy as np
from neighbour import HOP

print("loading")

def extract(audio):
    frames = np.lib.stride_tricks.sliding_window_view(audio, 256)[::HOP]
    return np.log(np.abs(np.fft.rfft(frames * np.hanning(256))) + 1e-3)

def unknown(audio):
    return extract(np.frombuffer(audio.tobytes(), audio.dtype))

if __name__ == "__main__":
    raise SystemExit("training")
"""


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    Path("my code").mkdir()
    Path("my code/neighbour.py").write_text("HOP = 100\n")
    Path("my code/features.py").write_text(FEATURES, "utf-8-sig", newline="\r\n")
    yield
    for name in ("features", "_features", "neighbour"):
        sys.modules.pop(name, None)


def run(*arguments):
    return CliRunner().invoke(app, arguments, catch_exceptions=False)


def test_convert():
    result = run(
        "convert", "my code/features.py:extract", "--sample-rate", "8000", "-o", "a.tflite", "--spec-out", "a.yaml"
    )
    assert "loading" not in result.stdout
    assert_same_in_range(Extractor("a.tflite")(voice()), runpy.run_path("my code/features.py")["extract"](voice()))
    assert convert(Spec.load("a.yaml")).content == Path("a.tflite").read_bytes()


def test_the_spec_of_any_source_is_saved_with_its_changes():
    run("convert", "yamnet", "--set", "mel.bands=32", "-o", "a.tflite", "--spec-out", "a.json")
    assert Spec.load("a.json") == preset("yamnet").replace({"mel.bands": 32})


def test_the_match_that_an_unknown_call_offers_finds_the_spec(monkeypatch):
    monkeypatch.chdir("my code")
    with pytest.raises(MelError, match=r"features\.py:11: An array's tobytes") as caught:
        run("convert", "features.py:unknown", "--sample-rate", "16000", "-o", "a.tflite")
    assert run(*str(caught.value).splitlines()[-1].split()[1:]).exit_code == 0
    assert_same_in_range(Extractor(convert("spec.yaml"))(voice()), runpy.run_path("features.py")["unknown"](voice()))


@pytest.mark.parametrize(
    ("source", "more", "message"),
    [
        ("my code/features.py", [], "Name the function after a colon, as in my code/features.py:"),
        ("my code/features.py:extrct", [], "Did you mean 'extract'"),
        ("my code/features.py:HOP", [], "or a function, not int"),
        ("missing.py:extract", [], "There is no file missing.py"),
        ("missing.module:extract", [], "There is no module missing.module"),
        ("syntax.py:f", [], "syntax.py:2: This is not valid Python"),
        (
            "absent.py:f",
            [],
            "absent.py:1: Importing absent.py raised ModuleNotFoundError(.|\n)*Install no_such_library",
        ),
        ("my code/features.py:extract", ["--spec-out", "my code/features.py"], "is also an input"),
        ("my code/features.py:extract", ["--spec-out", "a.tflite"], "its own name"),
        ("my code/features.py:extract", ["--spec-out", "my code"], "is a folder"),
        ("yamnet", [], "takes 16000 Hz, and --sample-rate is only for a function"),
    ],
)
def test_errors_leave_nothing_written(source, more, message):
    Path("syntax.py").write_text("import os\ndef f(:\n")
    Path("absent.py").write_text("import no_such_library\n")
    with pytest.raises(MelError, match=message):
        run("convert", source, "--sample-rate", "8000", "-o", "a.tflite", *more)
    assert not Path("a.tflite").exists()


def test_python_is_run_only_where_a_command_names_it():
    Path("marks.py").write_text("open('ran', 'w').close()\n")
    with pytest.raises(MelError, match="is Python, which is not run here"):
        convert("marks.py:extract")
    assert not Path("ran").exists()


@pytest.mark.recipes
def test_the_recipes():
    path = os.environ["TFLITE_MEL_RECIPES"]
    recipes = runpy.run_path(path)
    assert len(recipes["RATES"]) > 10
    for function, rate in recipes["RATES"].items():
        command = ("convert", f"{path}:{function.__name__}", "--sample-rate", str(rate), "-o", "a.tflite")
        run(*command)
        assert convert(Spec.from_function(function, sample_rate=rate)).content == Path("a.tflite").read_bytes()
        for clip in recordings(rate).values():
            assert_same_in_range(Extractor("a.tflite")(clip[: 6 * rate]), np.asarray(function(clip[: 6 * rate])))


PACKAGE = {
    "__init__.py": "open('ran', 'w').close()\n",
    "sizes.py": "HOP = 100\n",
    "inner/__init__.py": "",
    "inner/relative.py": FEATURES.replace("from neighbour", "from ..sizes"),
    "inner/absolute.py": FEATURES.replace("from neighbour", "from sounds.sizes"),
    "loose/relative.py": FEATURES.replace("from neighbour", "from ..sizes"),
    "limited.py": "from .inner.relative import extract as whole\nextract = lambda y: whole(y[: min(len(y), 8000)])\n",
}


@pytest.fixture
def _package():
    for folder in ("sounds", "site-packages/installed_sounds"):
        for name, text in PACKAGE.items():
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, name).write_text(text)
    sys.path.append(str(Path("site-packages").resolve()))
    yield
    for name in [name for name in sys.modules if name.partition(".")[0] in ("sounds", "installed_sounds")]:
        del sys.modules[name]


@pytest.mark.usefixtures("_package")
@pytest.mark.parametrize(
    ("source", "file"),
    [
        *((f"sounds/{name}.py",) * 2 for name in ("inner/relative", "inner/absolute", "loose/relative")),
        ("sounds.inner.relative", "sounds/inner/relative.py"),
        ("sounds.loose.relative", "sounds/loose/relative.py"),
        ("installed_sounds.limited", "site-packages/installed_sounds/limited.py"),
    ],
)
def test_a_function_in_a_package(source, file):
    assert file_of(f"{source}:extract").samefile(file)
    assert not Path("ran").exists()
    run("convert", f"{source}:extract", "--sample-rate", "8000", "-o", "a.tflite")
    assert Extractor("a.tflite")(voice()).shape == (78 if "limited" in source else 158, 129)
