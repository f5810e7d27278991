"""The `export-c` command."""

from pathlib import Path
from typing import Annotated

from typer import Option

from tflite_mel.cli import arguments, outputs


def export_c(
    model: arguments.ModelPath,
    output: Annotated[Path, Option("-o", "--output", metavar="DIR", help="The folder to write into.")],
    name: Annotated[str, Option(metavar="WORD", help="Starts every file name and identifier.")] = "mel",
    standalone: Annotated[bool, Option("--standalone", help="Write plain C that needs no runtime.")] = False,
    force: arguments.Force = False,
    verbose: arguments.Verbose = False,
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
