"""The `extract` command."""

import itertools
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, cast

import typer
from typer import Argument, Option

from tflite_mel.cli import console
from tflite_mel.errors import MelError
from tflite_mel.files.access import refuse_overwriting, whole_file

if TYPE_CHECKING:
    import numpy as np

    from tflite_mel import Extractor

_STDIN = Path("-")
#: With more labels than a line has room for, only the best few are printed.
_MOST_LABELS, _BEST = 12, 5


def extract(
    model: console.ModelPath,
    audio: Annotated[list[Path], Argument(metavar="AUDIO...", help="Files or folders, or - for PCM from a pipe.")],
    output: Annotated[
        Path | None,
        Option("-o", "--output", metavar="OUT", help="A .npy file or a folder. A pipe's frames are printed without."),
    ] = None,
    plot: Annotated[Path | None, Option(metavar="FILE", help="Draw the first recording's features.")] = None,
    channel: Annotated[int | None, Option(metavar="N", help="Take this channel, from 0, and not the mean.")] = None,
    raw: Annotated[
        str | None, Option(metavar="FORMAT[:RATE[:CHANNELS]]", help="For headerless PCM. A pipe's default is s16_le.")
    ] = None,
    integers: Annotated[bool, Option("--integers", help="Keep a quantized model's own integers.")] = False,
    threads: console.Threads = 1,
    runtime: console.RuntimeName = None,
    verbose: console.Verbose = False,
) -> None:
    """Compute features with a model. It needs no TensorFlow."""
    import numpy as np

    from tflite_mel import Extractor
    from tflite_mel.audio.loading import mono_blocks, read_blocks
    from tflite_mel.audio.samples import in_each_channel, joined

    extractor, sources = Extractor(model, threads=threads, runtime=cast(Any, runtime)), audio_files(audio)
    if _STDIN in sources and len(sources) > 1:
        raise MelError("- stands for a pipe, and must be the only input.")

    def blocks(source: Path) -> Iterator[np.ndarray]:
        rate, channels = extractor.sample_rate, extractor.channels
        if source == _STDIN:
            pcm = raw or f"s16_le:{rate}:{channels}"
            mono = _until_interrupted(mono_blocks(sys.stdin.buffer, "The pipe", rate, channel=channel, raw=pcm))
        else:
            mono = read_blocks(source, rate, channel=channel, raw=raw)
        return (in_each_channel(block, channels) for block in mono)

    if output in (None, _STDIN) and not plot:
        if sources != [_STDIN] and output is None:
            raise MelError("Say where the features go: -o FILE.npy, or -o FOLDER.")
        show = _print_frames if extractor.model.warm_up_calls is None else _print_scores
        for source in sources:
            show(extractor, blocks(source), integers)
        return
    if output == _STDIN:
        raise MelError("--plot cannot go with -o -. Give -o a .npy file.")

    targets = _targets(sources, output) if output else [None] * len(sources)
    refuse_overwriting(filter(None, [*targets, plot]), [model, *sources])
    if plot:
        from tflite_mel.plots.spectrogram import check_plot_path, save_spectrogram

        if extractor.model.labels:
            raise MelError(f"{model} gives scores, not features, so there is no spectrogram. Leave out --plot.")
        check_plot_path(plot)
    failures = 0
    for source, target in zip(sources, targets, strict=True):
        try:
            parts = extractor.parts(blocks(source), raw=integers, by_clip=bool(extractor.samples))
            features = joined(parts, 0 if extractor.samples else extractor.model.timing.time_axis)
            if target:
                with whole_file(target) as file:
                    np.save(file, features)
                print(f"{target}: {features.dtype} {list(features.shape)}")
        except MelError as error:
            failures += 1
            console.error(error if str(source) in str(error) else f"{source}: {error}")
            continue
        if plot:
            save_spectrogram(plot, features, extractor.spec, source.name)
            print(f"{plot}: a picture of {source}")
            plot = None
    if failures:
        if len(sources) > 1:
            console.error(f"{failures} of {len(sources)} recordings failed.")
        raise typer.Exit(2)


def audio_files(paths: list[Path]) -> list[Path]:
    """The paths, with each folder replaced by its recordings."""
    from tflite_mel.audio.folders import files_in

    files = []
    for path in paths:
        found = files_in(path) if path.is_dir() else [path]
        if not found:
            raise MelError(f"The folder {path} holds no audio files.")
        files += found
    return list(dict.fromkeys(files))


def _targets(sources: list[Path], output: Path) -> list[Path | None]:
    """Each is named after its source, with as much of the source's path as it takes to tell them apart."""
    if output.suffix.lower() == ".npy" and not output.is_dir():
        if len(sources) > 1:
            raise MelError(f"{output} can hold one recording's features, not {len(sources)}. Give -o a folder.")
        return [output]
    if output.is_file() or (not output.exists() and output.suffix.lower() in (".npz", ".csv", ".txt", ".png", ".wav")):
        raise MelError(f"-o takes a .npy file or a folder, not {output}.")
    names = ["pipe" if source == _STDIN else source.stem for source in sources]
    for depth in range(1, max(len(source.absolute().parts) for source in sources)):
        # Some file systems ignore case.
        counts = Counter(name.casefold() for name in names)
        longer = ["_".join(source.absolute().parts[-depth:]) for source in sources]
        names = [new if counts[name.casefold()] > 1 else name for name, new in zip(names, longer, strict=True)]
    if len({name.casefold() for name in names}) < len(names):
        names = [f"{number}_{source.name}" for number, source in enumerate(sources, 1)]
    return [output / f"{name}.npy" for name in names]


def _until_interrupted(blocks: Iterator["np.ndarray"]) -> Iterator["np.ndarray"]:
    """Ctrl-C is how a live recording ends, so what was heard until then is kept."""
    with suppress(KeyboardInterrupt):
        yield from blocks


def _print_frames(extractor: "Extractor", blocks: Iterator["np.ndarray"], integers: bool) -> None:
    """One frame a line, as soon as it is known."""
    import numpy as np

    spec = extractor.spec
    if not extractor.model.options.stream and not extractor.samples:
        console.note("This model gives its frames late, or when the audio ends. To get them live, use --stream N.")
    for part in extractor.parts(blocks, raw=integers, by_clip=bool(extractor.samples)):
        matrix = part.reshape(-1, part.shape[-1]) if extractor.model.labels else spec.graph.as_matrix(part)
        np.savetxt(sys.stdout, matrix, "%.8g")
        sys.stdout.flush()


def _print_scores(extractor: "Extractor", blocks: Iterator["np.ndarray"], integers: bool) -> None:
    """One call a line, as soon as it is known: the time at its end, and then each label with its score."""
    import numpy as np

    model, labels = extractor.model, extractor.labels
    ends = itertools.count(model.min_samples, model.options.stream or 1)
    for row in itertools.chain.from_iterable(extractor.parts(blocks, raw=integers)):
        scores = row.ravel()
        texts = [str(score) if integers else f"{score:.3f}" for score in scores]
        if labels:
            shown = np.argsort(-scores.astype(float))[:_BEST] if len(scores) > _MOST_LABELS else range(len(scores))
            texts = [f"{labels[index % len(labels)]} {texts[index]}" for index in shown]
        print(f"{next(ends) / extractor.sample_rate:.3f} s", *texts, sep="\t", flush=True)
