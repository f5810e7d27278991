"""The `export-c` command."""

from pathlib import Path
from typing import Annotated, Literal, cast

from typer import Option

from tflite_mel.cli import arguments, outputs
from tflite_mel.errors import MelError

_NETWORKS = ("c", "micro")


def export_c(
    model: arguments.ModelPath,
    output: Annotated[Path, Option("-o", "--output", metavar="DIR", help="The folder to write into.")],
    name: Annotated[str, Option(metavar="WORD", help="Starts every identifier, and each source file's name.")] = "mel",
    standalone: Annotated[bool, Option("--standalone", help="Write plain C that needs no runtime.")] = False,
    network: Annotated[
        str | None,
        Option(metavar="WHERE", help="c compiles a joined network, and micro leaves it to TFLite Micro."),
    ] = None,
    project: Annotated[
        str | None,
        Option(metavar="KIND", help="cmake, arduino, esp-idf or zephyr: standalone C in that system's layout."),
    ] = None,
    force: arguments.Force = False,
    verbose: arguments.Verbose = False,
) -> None:
    """Write C sources, with a test vector, an example and a README.

    By default they are for TFLite Micro: the model, its op resolver and its arena size. With --standalone or --project
    they are one .c and one .h, which are checked against the reference if there is a compiler here.
    """
    from tflite_mel import converters
    from tflite_mel.files.access import refuse_overwriting, write_together
    from tflite_mel.runtime.model import Model

    _check_flags(standalone, network, project)
    outputs.check_folder(output)
    loaded, export = Model.load(model), None
    if standalone or project:
        export = converters.export_standalone(loaded, name, network=cast(Literal["c", "micro"], network or "c"))
    sources = export.files if export else converters.c_sources(loaded, name)
    texts = converters.folder_of(loaded, name, sources, output, project)
    files = {path: text.encode() for path, text in texts.items()}
    refuse_overwriting(files, [model])
    outputs.claim_in_folder(files, lambda path: path.read_bytes() == files[path], force=force)
    write_together(files)
    print(*files, *(filter(None, [export.report, export.cost]) if export else []), sep="\n")
    if export and loaded.labels and network == "micro":
        print(f"network   not counted above: {name}_model.h has its size and arena, and TFLite Micro's code is extra")


def _check_flags(standalone: bool, network: str | None, project: str | None) -> None:
    from tflite_mel.converters import LAYOUTS

    for flag, value, choices in (("network", network, _NETWORKS), ("project", project, tuple(LAYOUTS))):
        if value is not None and value not in choices:
            raise MelError(f"--{flag} must be {', '.join(choices[:-1])} or {choices[-1]}, not '{value}'.")
    if network and not (standalone or project):
        raise MelError(
            "--network goes with --standalone, which writes the front end as plain C. Add --standalone, or leave "
            "--network out to run the whole model on TFLite Micro."
        )
    if project and network == "micro":
        raise MelError(
            "A project is plain C, and does not bring TFLite Micro. Leave out --network micro, or give --standalone "
            "in place of --project and add the files to a build that has TFLite Micro."
        )
