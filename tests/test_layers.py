"""Which folder may import what. docs/architecture.md gives the rules."""

import ast
import subprocess
import sys

import pytest

from tests.support import ROOT, model

# Each may import only those on earlier lines, and those on its own.
LAYERS = [
    "errors lazy signals files audio filters ir",
    "reference lowering stages importers spec presets plots",
    "runtime",
    "backends graph torch jax",
    "converters data",
    "cli __main__ __init__",
]
WITH_TENSORFLOW = {
    "backends",
    "calibration/tensorflow_forms.py",
    "joined/trained.py",
    "reference/tf_signal.py",
    "verification/references.py",
    "data/reader.py",
    "data/transform.py",
}


def forbidden_for(path):
    parts = path.relative_to(ROOT).parts
    name = "converters" if parts[0] == "converters" else parts[1].removesuffix(".py")
    [rank] = [rank for rank, line in enumerate(LAYERS) if name in line.split()]
    above = {f"tflite_mel.{folder}" for line in LAYERS[rank + 1 :] for folder in line.split()}
    beside = {"converters": {"tflite_mel.data"}, "data": {"tflite_mel.converters"}}.get(name, set())
    may_load_tensorflow = {name, "/".join(parts[-2:])} & WITH_TENSORFLOW
    # Asked for the c runtime, an Extractor needs the code that writes C.
    if parts[-2:] == ("runtime", "compiled.py"):
        above.remove("tflite_mel.converters")
    return above | beside | (set() if may_load_tensorflow else {"tensorflow", "keras"})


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
