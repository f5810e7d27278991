"""The commands that build and export models."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from tflite_mel.cli import console, outputs

Output = Annotated[Path, Option("-o", "--output", metavar="FILE", help="The .tflite file to write.")]
SpecOut = Annotated[Path | None, Option(metavar="FILE", help="Also save the Spec, as YAML or JSON.")]
Calibration = Annotated[
    list[str] | None, Option(metavar="PATH", help="Audio, a folder, a glob, .npy, .npz or TFRecords. Repeatable.")
]


def convert(
    spec: Annotated[
        str, Argument(metavar="SOURCE", help="FILE.py:FUNCTION, a preset's name, a Spec file or a Hugging Face config.")
    ],
    output: Output,
    sample_rate: Annotated[int | None, Option(metavar="HZ", help="The rate of a function's audio.")] = None,
    spec_out: SpecOut = None,
    changes: Annotated[
        list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change the Spec, as in mel.bands=40. Repeatable.")
    ] = None,
    samples: Annotated[int | None, Option(metavar="N", help="Fix the length. By default it takes any.")] = None,
    seconds: Annotated[float | None, Option(metavar="S", help="Fix the length, in seconds.")] = None,
    stream: Annotated[int | None, Option(metavar="N", help="Take N new samples and a state in each call.")] = None,
    batch: Annotated[int, Option(metavar="N", help="Clips in each call.")] = 1,
    input_rate: Annotated[int | None, Option(metavar="HZ", help="Take this rate, and resample in the model.")] = None,
    channels: Annotated[int, Option(metavar="N", help="Take so many channels, and mix them down.")] = 1,
    precision: Annotated[str, Option(metavar="MODE", help="float32, float16, int16x8 or int8.")] = "float32",
    input_type: Annotated[str | None, Option(metavar="TYPE", help="float32 or int16, for a float core.")] = None,
    output_type: Annotated[str | None, Option(metavar="TYPE", help="float32, int16 or int8.")] = None,
    output_scale: Annotated[float | None, Option(metavar="X", help="Use a classifier's input scale.")] = None,
    output_zero_point: Annotated[int | None, Option(metavar="N", help="Use a classifier's zero point.")] = None,
    calibration: Calibration = None,
    target: Annotated[str, Option(metavar="NAME", help="cpu, gpu or micro: what must be able to run it.")] = "cpu",
    tolerance: Annotated[float | None, Option(metavar="DB", help="Another limit on the error.")] = None,
    force: outputs.Force = False,
    verbose: console.Verbose = False,
) -> None:
    """Build a .tflite file, and verify it.

    A function's file is run, as by import.
    """
    from tflite_mel import converters, presets
    from tflite_mel.cli.describing import summary
    from tflite_mel.files.access import write_together
    from tflite_mel.importers.functions.calling import load_function, names_a_function
    from tflite_mel.spec import text

    inputs = chain(_source_files(spec), _calibration_files(calibration))
    outputs.claim([(output, outputs.FRONT_END), (spec_out, outputs.SPEC)], inputs, force=force)
    assignments = text.parse_changes(changes or [])
    source = load_function(spec) if names_a_function(spec) else spec
    length = converters.traced_length(seconds, samples, input_rate)
    front_end = presets.resolve(source, sample_rate, **length).replace(assignments)
    # The flags are plain text, which convert checks.
    choices: dict[str, Any] = {"precision": precision, "input_type": input_type, "output_type": output_type}
    choices["target"] = target
    model = converters.convert(
        front_end,
        samples=samples,
        seconds=seconds,
        stream=stream,
        batch=batch,
        input_rate=input_rate,
        channels=channels,
        output_scale=output_scale,
        output_zero_point=output_zero_point,
        representative_dataset=calibration or None,
        tolerance=tolerance,
        **choices,
    )
    saved_spec = {spec_out: text.content_for(spec_out, front_end.to_dict())} if spec_out else {}
    write_together({output: model.content, **saved_spec})
    print(summary(model, f"wrote     {output}"), model.report, *(f"spec      {path}" for path in saved_spec), sep="\n")
    if shortfall := presets.shortfall(spec):
        print(f"note      {shortfall}")


def _source_files(source: str) -> Iterator[Path]:
    from tflite_mel.importers.functions.calling import file_of, names_a_function

    yield (path := file_of(source) if names_a_function(source) else Path(source))
    yield from path.glob("*.json")


def join(
    front: Annotated[str, Argument(metavar="FRONT", help="A .tflite file from convert: a stream, or a fixed shape.")],
    classifiers: Annotated[
        list[Path], Argument(metavar="CLASSIFIER...", help="A .tflite or .keras file, or a SavedModel. Or a chain.")
    ],
    output: Output,
    labels: Annotated[Path | None, Option(metavar="FILE", help="One label a line.")] = None,
    calibration: Calibration = None,
    output_type: Annotated[str | None, Option(metavar="TYPE", help="float32 dequantizes the scores.")] = None,
    stream: Annotated[
        int | None, Option(metavar="N", help="Slide a fixed-length front end by N samples a call.")
    ] = None,
    force: outputs.Force = False,
    verbose: console.Verbose = False,
) -> None:
    """Make one model from waveform to scores.

    A stream keeps each classifier's window in its state, and gives a row of scores a call. With --calibration, a Keras
    model or SavedModel is quantized to int8.
    """
    from tflite_mel import converters
    from tflite_mel.audio.folders import walk
    from tflite_mel.cli.describing import summary

    files = (file for path in classifiers for file in (walk(path) if path.is_dir() else [path]))
    inputs = chain([Path(front)], files, filter(None, [labels]), _calibration_files(calibration))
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


def replace(
    model: Annotated[Path, Argument(metavar="MODEL", help="Any .tflite file that takes audio.")],
    output: Output,
    sample_rate: Annotated[int | None, Option(metavar="HZ", help="The audio's rate, if the file does not say.")] = None,
    spec_out: SpecOut = None,
    calibration: Calibration = None,
    tolerance: Annotated[float | None, Option(metavar="PERCENT", help="Another limit, of the scores' range.")] = None,
    force: outputs.Force = False,
    verbose: console.Verbose = False,
) -> None:
    """Swap the front end inside someone's model for ours.

    The scores are compared with the original's, on built-in signals and on any --calibration audio.
    """
    from tflite_mel import converters
    from tflite_mel.files.access import write_together
    from tflite_mel.spec import text

    def claim(specs: list[Path]) -> None:
        wanted = [(output, outputs.REPLACED_MODEL), *((path, outputs.SPEC) for path in specs)]
        outputs.claim(wanted, chain([model], _calibration_files(calibration)), force=force)

    claim([spec_out] if spec_out else [])
    result = converters.replace(
        model, sample_rate=sample_rate, representative_dataset=calibration or None, tolerance=tolerance
    )
    numbers = range(1, len(result.specs) + 1)
    paths = [spec_out.with_stem(spec_out.stem + f"-{n}" * (n > 1)) for n in numbers] if spec_out else []
    specs = {path: text.content_for(path, spec.to_dict()) for path, spec in zip(paths, result.specs, strict=False)}
    claim(paths)
    write_together({output: result.content, **specs})
    print(f"wrote     {output}", result.report, *(f"spec      {path}" for path in specs), sep="\n")


def export_c(
    model: console.ModelPath,
    output: Annotated[Path, Option("-o", "--output", metavar="DIR", help="The folder to write into.")],
    name: Annotated[str, Option(metavar="WORD", help="Starts every file name and identifier.")] = "mel",
    standalone: Annotated[bool, Option("--standalone", help="Write plain C that needs no runtime.")] = False,
    force: outputs.Force = False,
    verbose: console.Verbose = False,
) -> None:
    """Write C sources, with a test vector and an example.

    By default they are for TFLite Micro: the model, its op resolver and its arena size. With --standalone they are
    one .c and one .h, which are checked against the reference if there is a compiler here.
    """
    from tflite_mel import converters
    from tflite_mel.files.access import refuse_overwriting, write_together
    from tflite_mel.runtime.model import Model

    outputs.check_folder(output)
    export = converters.export_standalone(Model.load(model), name) if standalone else None
    sources = export.files if export else converters.c_sources(Model.load(model), name)
    files = {output / file: source.encode() for file, source in sources.items()}
    refuse_overwriting(files, [model])
    outputs.claim_in_folder(files, lambda path: path.read_bytes() == files[path], force=force)
    write_together(files)
    print(*files, *([export.report] if export and export.report else []), sep="\n")


def _calibration_files(patterns: list[str] | None) -> Iterator[Path]:
    from tflite_mel.converters import files_at

    for pattern in patterns or []:
        yield from files_at(pattern, quietly=True)
