"""Which folder may import what. docs/architecture.md gives the rules."""

import ast
import subprocess
import sys

import pytest

from tests.support import ROOT, model

HEAVY = {"tensorflow", "keras", "tflite_mel.graph", "tflite_mel.converters", "tflite_mel.data", "tflite_mel.cli"}


def forbidden_for(path):
    folder = path.relative_to(ROOT).parts[:2]
    if folder[0] == "converters":
        return {"tflite_mel.cli", "tflite_mel.data"}
    return {
        "cli": set(),
        "__main__.py": set(),
        "graph": {"tflite_mel.converters", "tflite_mel.data", "tflite_mel.cli"},
        "data": {"tflite_mel.converters", "tflite_mel.cli"},
        "runtime": HEAVY,
        "__init__.py": HEAVY,
    }.get(folder[1], HEAVY | {"tflite_mel.runtime"})


def imports_of(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_no_file_imports_a_layer_above_it():
    sources = [*ROOT.glob("tflite_mel/**/*.py"), *ROOT.glob("converters/**/*.py")]
    assert sources
    broken = [
        (path.name, name)
        for path in sources
        for name in imports_of(path)
        if any(f"{name}.".startswith(f"{layer}.") for layer in forbidden_for(path))
    ]
    assert broken == []


def modules_after(code):
    program = f"import sys, atexit; atexit.register(lambda: print(*sys.modules)); {code}"
    return set(
        subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout.split()
    )


def test_the_extractor_needs_only_numpy_and_an_interpreter(tmp_path):
    model("yamnet").save(path := tmp_path / "m.tflite")
    loaded = modules_after(f"from tflite_mel import Extractor; Extractor({str(path)!r})([0.0] * 400)")
    assert "numpy" in loaded
    assert not loaded & {"tensorflow", "pydantic", "yaml", "typer", "soundfile", "soxr"}


@pytest.mark.parametrize("arguments", [["--help"], ["convert", "--help"], ["presets"]])
def test_light_commands_never_import_tensorflow(arguments):
    loaded = modules_after(f"sys.argv[1:] = {arguments}; from tflite_mel.cli import main; main()")
    assert "typer" in loaded
    assert "tensorflow" not in loaded
