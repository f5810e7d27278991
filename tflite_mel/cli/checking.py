"""The commands that compare features."""

from pathlib import Path
from typing import Annotated, Any, cast

import typer
from typer import Argument, Option

from tflite_mel.cli import console, outputs
from tflite_mel.errors import MelError

TimeLimit = Annotated[
    float | None,
    Option(metavar="S", help="Stop the search then, with the best so far, as Ctrl-C does."),
]


def verify(
    model: console.ModelPath,
    audio: Annotated[
        list[Path] | None, Argument(metavar="[AUDIO]...", help="Files or folders. By default, built-in signals.")
    ] = None,
    runtime: console.RuntimeName = None,
    python: Annotated[Path | None, Option(metavar="PATH", help="Run the model under this other Python.")] = None,
    tolerance: Annotated[float | None, Option(metavar="DB", help="Another limit on the error.")] = None,
    against: Annotated[
        Path | None,
        Option(metavar="FEATURES", help="Compare with your own .npy, .npz or CSV, and say why they differ."),
    ] = None,
    report: Annotated[Path | None, Option(metavar="FILE.html", help="Write a page with pictures.")] = None,
    time_limit: TimeLimit = None,
    as_json: console.Json = False,
    force: outputs.Force = False,
    verbose: console.Verbose = False,
) -> None:
    """Compare a model with its Spec on a float64 reference, or with your own features."""
    from tflite_mel import converters
    from tflite_mel.cli.extracting import audio_files

    files = audio_files(audio) if audio else None
    outputs.claim([(report, outputs.PAGE)], [model, *filter(None, [against]), *(files or [])], force=force)
    result = converters.verify(
        model,
        files,
        runtime=cast(Any, runtime),
        tolerance=tolerance,
        python=python,
        against=against,
        report=report,
        time_limit=time_limit,
    )
    if as_json:
        console.print_json(result.to_dict())
    else:
        print(result, *[f"wrote     {report}"] * bool(report), sep="\n")
    raise typer.Exit(0 if result.passed else 1)


def match(
    audio: Annotated[
        str, Argument(metavar="AUDIO", help="One recording, best a few seconds of speech. Or FILE.py:FUNCTION alone.")
    ],
    features: Annotated[
        Path | None, Argument(metavar="[FEATURES]", help="Its features: .npy, .npz or CSV, in either layout.")
    ] = None,
    output: Annotated[
        Path | None, Option("-o", "--output", metavar="SPEC", help="The YAML or JSON file to write, if it matches.")
    ] = None,
    sample_rate: Annotated[
        int | None, Option("--sample-rate", "--rate", metavar="HZ", help="The rate that the audio was resampled to.")
    ] = None,
    known: Annotated[
        list[str] | None,
        Option("--set", metavar="KEY=VALUE", help="Give a key that you know, as in frames.hop=160. Repeatable."),
    ] = None,
    tolerance: Annotated[float | None, Option(metavar="DB", help="Another limit on the error.")] = None,
    time_limit: TimeLimit = None,
    as_json: console.Json = False,
    force: outputs.Force = False,
    verbose: console.Verbose = False,
) -> None:
    """Find the Spec that made some features.

    A function is run on built-in audio, and its features are matched.
    """
    from tflite_mel import converters
    from tflite_mel.importers.functions.calling import file_of, load_function, names_a_function
    from tflite_mel.spec import text

    if names_a_function(audio) == bool(features):
        raise MelError("Give a recording and its features, or else only a function, as FILE.py:NAME.")
    outputs.claim([(output, outputs.SPEC)], [audio, features] if features else [file_of(audio)], force=force)
    constraints = text.parse_changes(known or [])
    pair: tuple[Any, Any] = audio, features
    if not features:
        from tflite_mel.importers.functions.search import probed

        pair, sample_rate = probed(load_function(audio), sample_rate)
    found = converters.match(
        *pair, sample_rate=sample_rate, known=constraints, tolerance=tolerance, time_limit=time_limit
    )
    if found.matched and found.spec and output:
        found.spec.save(output)
    if as_json:
        console.print_json(found.to_dict())
    else:
        print(found)
        if found.spec:
            print(console.labelled("spec" if found.matched else "nearest", text.to_yaml(found.spec.to_dict())))
        if output:
            print(f"wrote     {output if found.matched else 'nothing'}")
    raise typer.Exit(0 if found.matched else 1)
