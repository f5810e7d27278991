"""The folder that `export-c` writes: its README, and the projects of --project."""

import copy
import functools
import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

from tests.c.glue import Glue
from tests.c.machines import STRICT, WARNINGS, Machine
from tests.classifiers import LABELS, front, tflite_classifier
from tests.cli.calling import run, succeeds
from tests.examples import LOG_MEL
from tests.live.models import MICRO_WAKE_WORD, projection
from tests.support import converted_by_tensorflow, model
from tflite_mel import Extractor, Spec, preset
from tflite_mel.converters import c_for_model, c_sources, export_standalone, join
from tflite_mel.converters.c.projects.folder import folder_of

pytestmark = pytest.mark.filterwarnings("ignore:(tflite-micro is not installed|No sound was found)")

STAND_INS, GCC = Path(__file__).with_name("stand_ins"), Machine("gcc", "")
AWKWARD_LABELS = ['%s%n "a" \\', "``` <b> {{ name }} ${x}", "höhe */"]
MODELS = {
    "wake word": lambda: join(
        model("micro-wake-word", stream=480, input_type="int16", output_type="int8"),
        MICRO_WAKE_WORD / "hey_mycroft.json",
    ),
    "scores of a stream": lambda: join(model("yamnet", stream=160), projection((1, 7, 64), 3), labels=LABELS),
    "scores of a clip": lambda: join(front(target="micro"), tflite_classifier(), labels=AWKWARD_LABELS),
    "frames of a stream": lambda: model("yamnet", stream=160),
    "frames of a clip": lambda: model(preset("yamnet").replace({"output.bands_first": True}), channels=2),
    "constant frames": lambda: model(Spec(sample_rate=16000, stages=[*LOG_MEL[:-1], {"log": {"floor": 1e30}}])),
    "constant scores": lambda: join(front(), converted_by_tensorflow(lambda x: x[:, 0, :2] * 1e-20, [(1, 23, 64)])),
}
SLOW = pytest.mark.devices


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@functools.cache
def exported(kind, name="mel"):
    return (converted := MODELS[kind]()), export_standalone(converted, name).files


def write(kind, project, name="mel"):
    converted, sources = exported(kind, name)
    for path, text in folder_of(converted, name, sources, Path("my firmware"), project).items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
    return Path("my firmware")


def shell(script, folder, **variables):
    environment = {**os.environ, **variables}
    result = subprocess.run(["bash", "-ec", script], cwd=folder, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def snippets(folder, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (folder / "README.md").read_text("utf-8"), re.DOTALL | re.M)


def printed_by_the_example(kind):
    """Also builds the README's code."""
    folder = write(kind, "cmake")
    [code] = snippets(folder, "c")
    (folder / "readme.c").write_text(code)
    shell(f"gcc {STRICT} -c readme.c", folder)
    GCC.build(folder, ["mel_listen.c", "mel.c"])
    *lines, last = GCC.run(folder).splitlines()
    assert last == "The test sound has ended."
    return lines


def result_for_the_test_sound(kind):
    converted, sources = exported(kind)
    values = re.search(r"test_input\[.*?\{(.*?)\}", sources["mel_test_vector.h"], re.DOTALL)[1]
    sound = np.array(values.replace("f", "").split(",")[:-1], np.float32)
    return Extractor(converted)(sound.reshape(-1, converted.input_format.channels).squeeze())


@pytest.mark.parametrize("kind", ["frames of a stream", pytest.param("frames of a clip", marks=SLOW)])
def test_a_front_ends_example_prints_its_frames(kind):
    frames = np.array([line.removeprefix("frame:").split() for line in printed_by_the_example(kind)], float)
    expected = np.moveaxis(result_for_the_test_sound(kind), exported(kind)[0].timing.time_axis, 0)
    np.testing.assert_allclose(frames, expected, atol=2e-3)


@SLOW
@pytest.mark.parametrize(("kind", "labels"), [("scores of a clip", AWKWARD_LABELS), ("scores of a stream", LABELS)])
def test_a_classifiers_example_prints_the_best_label_and_its_score(kind, labels):
    lines = [re.fullmatch(r"(?:[\d.]+ s: )?(.*) (\S+)", line) for line in printed_by_the_example(kind)]
    rows = np.atleast_2d(result_for_the_test_sound(kind))
    assert [line[1] for line in lines] == [labels[row.argmax()] for row in rows]
    np.testing.assert_allclose([float(line[2]) for line in lines], rows.max(1), atol=2e-3)


@SLOW
@pytest.mark.parametrize(("kind", "line"), [("constant frames", r"frame:( 69.078)+"), ("constant scores", r"\d 0.000")])
def test_a_model_with_no_test_sound_still_has_an_example(kind, line):
    [printed] = printed_by_the_example(kind)
    assert re.fullmatch(line, printed)


@SLOW
def test_the_cmake_project_prints_an_event_here_and_under_qemu():
    on_the_host, under_qemu, self_test = snippets(folder := write("wake word", "cmake"), "sh")
    [event] = re.findall(r"^\d\.\d+ s: Hey Mycroft$", shell(on_the_host, folder, CFLAGS=STRICT), re.MULTILINE)
    printed = shell(under_qemu, folder)
    assert re.search(rf"qemu-system-arm.*: {event}\n.*0 tests failed out of 2", printed, re.DOTALL), printed
    shell(self_test, folder)


@SLOW
def test_two_exports_in_one_folder_link_into_a_users_cmake_project():
    for name in ("m", "test"):
        write("frames of a stream", "cmake", name)
    Path("app.c").write_text(
        '#include "m.h"\n#include "test.h"\n'
        "int main(void) { return m_output_size(400) != 64 || test_output_size(560) != 128; }\n"
    )
    Path("CMakeLists.txt").write_text(
        'cmake_minimum_required(VERSION 3.16)\nproject(app C)\nadd_subdirectory("my firmware" firmware)\n'
        "add_executable(app app.c)\ntarget_link_libraries(app tflite_mel::m tflite_mel::test)\n"
    )
    assert "listen" not in shell("cmake -B build && cmake --build build && build/app", ".")


@SLOW
@pytest.mark.parametrize(
    ("project", "commands"),
    [
        (
            "arduino",
            f"gcc -c src/*.c && g++ -std=gnu++11 {WARNINGS} -I src -include {STAND_INS}/Arduino.h "
            "-x c++ examples/mel_listen/mel_listen.ino -x none *.o -o app && ./app",
        ),
        ("esp-idf", "cmake -S examples/mel_listen -B build && cmake --build build && build/app"),
        ("zephyr", "cmake -S samples/mel_listen -B build && cmake --build build && build/app"),
    ],
    ids=["arduino", "esp-idf", "zephyr"],
)
def test_the_other_projects_print_an_event_on_stand_ins(project, commands):
    folder = write("wake word", project).rename("firmware")
    variables = {"IDF_PATH": str(STAND_INS / "esp-idf"), "ZEPHYR_BASE": str(STAND_INS / "zephyr"), "CFLAGS": STRICT}
    assert re.search(r"^\d\.\d+ s: Hey Mycroft\nThe test", shell(commands, folder, **variables), re.MULTILINE)
    shell(snippets(folder, "sh")[-1].replace("-O2", "-O0"), folder)


@SLOW
@pytest.mark.parametrize("is_standalone", [False, True])
@pytest.mark.parametrize("kind", ["scores of a stream", "scores of a clip"])
def test_the_readme_for_tflite_micro_has_code_that_compiles(kind, is_standalone):
    converted = MODELS[kind]()
    sources = (
        export_standalone(converted, "mel", network="micro").files if is_standalone else c_sources(converted, "mel")
    )
    readme = folder_of(converted, "mel", sources, Path(), None)[Path("README.md")]
    assert set(re.findall(r"\bmel\w*\.(?:h|cc|c)\b", readme)) <= set(sources)
    [code] = re.findall(r"```cpp\n(.*?)```", readme, re.DOTALL)
    assert Glue(Path.cwd(), sources, f"{code}\nvoid on_scores(const float*) {{}}\n").library._Z5startv()


@SLOW
def test_the_command_can_leave_the_network_to_tflite_micro():
    MODELS["scores of a clip"]().save("m.tflite")
    printed = succeeds("export-c m.tflite --standalone --network micro -o c")
    assert re.search(r"c/mel_classifier.h\n.*c/README.md\n.*\nnetwork   not counted above", printed, re.DOTALL)


def test_labels_stay_text_in_the_readme():
    converted = MODELS["frames of a stream"]()
    sources, labelled = c_for_model(converted, "mel"), copy.copy(converted)
    labelled.labels = [["a\n```\n# <script>", "{{ 7 * 7 }}", *"x" * 30]]
    readme = folder_of(labelled, "mel", sources, Path(), None)[Path("README.md")]
    assert '\n\n    0  "a\\n```\\n# <script>"\n    1  "{{ 7 * 7 }}"\n' in readme
    assert "\n    and 12 more\n" in readme


@pytest.mark.parametrize("project", [None, "cmake", "arduino", "esp-idf", "zephyr"])
def test_two_exports_share_only_equal_files(project):
    converted, folder = MODELS["frames of a stream"](), Path("b c$")
    first = folder_of(converted, "a", c_for_model(converted, "a"), folder, project)
    folder.mkdir()
    (folder / "README.md").write_text(first[folder / "README.md"])
    second = folder_of(model("whisper"), "ab", c_for_model(model("whisper"), "ab"), folder, project)
    assert folder / "ab_README.md" in second
    assert all(first[path] == second[path] for path in first.keys() & second.keys())
    assert all("Written by tflite-mel export-c" in text.partition("\n")[0] for text in second.values())
    assert project != "arduino" or "\nname=b_c\n" in second[folder / "library.properties"]


def test_the_users_own_files_are_kept():
    model("yamnet", stream=160).save("m.tflite")
    for file in ("README.md", "CMakeLists.txt"):
        Path(file).write_text("mine")
    assert "CMakeLists.txt exists already" in run("export-c m.tflite --project cmake -o .").text
    assert not Path("mel.c").exists()
    Path("CMakeLists.txt").unlink()
    assert re.search(r"mel_README.md\n.*\nflash .*\nRAM ", succeeds("export-c m.tflite --project cmake -o ."), re.S)
    succeeds("export-c m.tflite --standalone --project cmake -o .")
    assert Path("README.md").read_text() == "mine"


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--project make", "--project must be cmake, arduino, esp-idf or zephyr, not 'make'"),
        ("--standalone --network npu", "--network must be c or micro"),
        ("--network micro", "Add --standalone"),
        ("--project cmake --network micro", "does not bring TFLite Micro"),
    ],
)
def test_flags_that_do_not_fit_are_refused(flags, message):
    result = run(f"export-c m.tflite -o c {flags}")
    assert (result.status, message in result.text, Path("c").exists()) == (2, True, False)
