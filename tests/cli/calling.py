"""Runs a command in this process, which is far quicker than starting a Python."""

import shlex
from dataclasses import dataclass

from typer.testing import CliRunner

from tflite_mel.cli import app
from tflite_mel.errors import AccuracyError, MelError


@dataclass
class Result:
    status: int
    text: str


def run(line, **options):
    result = CliRunner().invoke(app, shlex.split(line), **options)
    if isinstance(error := result.exception, MelError):
        return Result(1 if isinstance(error, AccuracyError) else 2, str(error))
    if error and not isinstance(error, SystemExit):
        raise error
    return Result(result.exit_code, result.output)


def succeeds(line, **options):
    result = run(line, **options)
    assert result.status == 0, result.text
    return result.text
