"""The `join` command."""

from itertools import chain
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from tflite_mel.cli import arguments, outputs
from tflite_mel.cli.summary import summary


def join(
    front: Annotated[str, Argument(metavar="FRONT", help="A .tflite file from convert: a stream, or a fixed shape.")],
    classifiers: Annotated[
        list[Path], Argument(metavar="CLASSIFIER...", help="A .tflite or .keras file, or a SavedModel. Or a chain.")
    ],
    output: arguments.Output,
    labels: Annotated[Path | None, Option(metavar="FILE", help="One label a line.")] = None,
    calibration: arguments.Calibration = None,
    output_type: Annotated[str | None, Option(metavar="TYPE", help="float32 dequantizes the scores.")] = None,
    stream: Annotated[
        int | None, Option(metavar="N", help="Slide a fixed-length front end by N samples a call.")
    ] = None,
    force: arguments.Force = False,
    verbose: arguments.Verbose = False,
) -> None:
    """Make one model from waveform to scores.

    A stream keeps each classifier's window in its state, and gives a row of scores a call. With --calibration, a Keras
    model or SavedModel is quantized to int8.
    """
    from tflite_mel import converters
    from tflite_mel.audio.folders import walk

    files = (file for path in classifiers for file in (walk(path) if path.is_dir() else [path]))
    inputs = chain([Path(front)], files, filter(None, [labels]), arguments.calibration_files(calibration))
    outputs.claim([(output, outputs.JOINED_MODEL)], inputs, force=force)
    options: dict[str, Any] = {"labels": labels, "output_type": output_type, "stream": stream}
    model = converters.join(front, classifiers, representative_dataset=calibration or None, **options)
    model.save(output)
    print(summary(model, f"wrote     {output}"))
    parts = "two" if len(classifiers) == 1 else "models"
    print(f"passed    within {model.difference:.2%} of the scores' range of the {parts} run in turn")
    for note in model.notes:
        print(f"note      {note}")
    if model.options.stream:
        return
    if model.input_format.channels > 1:
        print("mediapipe no: it needs a front end with one channel")
    elif not model.options.samples:
        print("mediapipe no: it needs a front end with a fixed length")
    elif model.inputs[0].scale:
        print("mediapipe no: it needs a front end with a float32 input")
    elif any(tensor.dtype not in ("float32", "uint8") for tensor in model.outputs):
        print("mediapipe no: it needs --output-type float32")
