"""Follows a page of the docs as a reader would, in the working folder."""

import os
import re
import runpy
import shlex
import subprocess
import sys
from pathlib import Path

import yaml
from typer.testing import CliRunner

from tests.support import ROOT
from tflite_mel import Spec
from tflite_mel.cli import app

TASKS = ROOT / "docs" / "tasks"
# tests/devices runs these, where their runtimes are installed.
NEEDS_DEVICES = re.compile("--runtime|--runner|export-c(?!.*--standalone)")
# The tests' environment has those packages, and tests/browser starts the server.
SETS_UP = ("pip install", "npm start")
PROGRAMS = [Path(sys.executable).parent, ROOT / ".venv-devices" / "dart" / "bin"]


def follow(page):
    """Writes each snippet whose first line names a file, and runs the others. Gives what the commands printed."""
    snippets = re.findall(r"```(\w+)\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)
    printed = []
    for language, code in sorted(snippets, key=lambda snippet: snippet[0] != "yaml"):
        if named := re.match(r"(?:#|//) ([\w/]+\.\w+)\n", code):
            Path(named[1]).write_text(code)
        elif language == "python":
            exec(code, {})
        elif language == "sh":
            printed += [_run(line, is_task=page.parent == TASKS) for line in code.splitlines() if line]
        elif language == "yaml" and "data_files" in code:
            Path("pipeline.yaml").write_text(code)
        elif language == "yaml":
            Spec(**yaml.safe_load(code))
    return "".join(printed)


def _run(line, is_task):
    """Of a reference page, only our own commands."""
    program, *arguments = shlex.split(line, comments=True)
    if program == "tflite-mel" and (is_task or not NEEDS_DEVICES.search(line)):
        result = CliRunner().invoke(app, arguments, catch_exceptions=False)
        assert result.exit_code == line.endswith("# exits 1"), f"{line}\n{result.output}"
        return result.output
    if not is_task or line.startswith(SETS_UP):
        return ""
    if program == "python":
        runpy.run_path(*arguments, run_name="__main__")
        return ""
    path = os.pathsep.join([*map(str, PROGRAMS), os.environ["PATH"]])
    script = f"set -eo pipefail; arecord() {{ cat microphone.wav; }}; {line}"
    shell = subprocess.run(["bash", "-c", script], env={**os.environ, "PATH": path}, capture_output=True, text=True)
    assert shell.returncode == 0, f"{line}\n{shell.stdout}{shell.stderr}"
    return shell.stdout
