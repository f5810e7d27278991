"""The commands that describe presets and models."""

import textwrap
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, cast

from typer import Argument, Option

from tflite_mel.cli import console

if TYPE_CHECKING:
    from tflite_mel.runtime.flatbuffer import TensorInfo
    from tflite_mel.runtime.model import Model

_BENCH_ROUNDS = 200
AnyModel = Annotated[Path, Argument(metavar="MODEL", help="Any .tflite file.")]
SampleRate = Annotated[
    int | None, Option(metavar="HZ", min=1, max=1_000_000, help="For someone else's model that does not say its rate.")
]


def presets(
    name: Annotated[str | None, Argument(metavar="[NAME]", help="Print this preset as YAML.")] = None,
    verbose: console.Verbose = False,
) -> None:
    """List the presets by use, or print one as a Spec file."""
    from tflite_mel import presets
    from tflite_mel.spec import text

    if name:
        comments = [f"# {line}\n" for line in (presets.description(name), presets.shortfall(name)) if line]
        print(*comments, text.to_yaml(presets.preset(name).to_dict()), sep="", end="")
        return

    def line(known: str) -> str:
        full = presets.full_form(known)
        return f"  {known:24}{presets.description(known)}{f' (model input: {full})' if full else ''}"

    print(*("\n".join([use, *map(line, group)]) for use, group in presets.by_use().items()), sep="\n\n")


def summary(model: "Model", heading: str) -> str:
    """A model's size and tensors, as `convert` and `inspect` print them."""
    options, audio = model.options, model.input_format
    lines = [f"{heading}: {len(model.content) / 1000:,.1f} kB, {options.precision}, {len(model.operators)} builtin ops"]
    for role, tensors in (("input", model.inputs), ("output", model.outputs)):
        for tensor in tensors:
            line = f"{role:10}{tensor.name}: {tensor.dtype} {list(tensor.shape)}"
            if tensor is model.inputs[0]:
                line += f" at {audio.rate} Hz"
                line += "" if options.samples or options.stream else ", or any other length"
            lines.append(line + _quantization(tensor))
    if audio.resamples:
        lines.append(f"resamples to {audio.spec_rate} Hz, as librosa.load does")
    if options.stream and model.warm_up_calls is not None:
        period = options.stream / audio.rate
        first = f"after {model.warm_up_calls} calls of warm-up ({model.warm_up_calls * period:.3g} s)"
        lines.append(f"stream    a row of scores every {1000 * period:.4g} ms, {first}")
    elif layout := model.stream_layout:
        delay = "" if layout.delay is None else f"; delay: {1000 * layout.delay / model.timing.sample_rate:.4g} ms"
        lines.append(f"stream    warm-up frames to drop: {layout.warm_up_frames}{delay}")
    return "\n".join(lines)


def _quantization(tensor: "TensorInfo") -> str:
    return f", scale {tensor.scale:.6g}, zero point {tensor.zero_point}" if tensor.scale else ""


def inspect(
    model: AnyModel, sample_rate: SampleRate = None, as_json: console.Json = False, verbose: console.Verbose = False
) -> None:
    """Show any model's tensors, ops, runtimes and front end."""
    if loaded := _ours(model):
        _inspect_ours(loaded, as_json=as_json)
    else:
        _inspect_foreign(model, sample_rate, as_json=as_json)


def _ours(path: Path) -> "Model | None":
    """None for someone else's."""
    from tflite_mel.runtime.model import Model, NotOurs

    try:
        return Model.load(path)
    except NotOurs:
        return None


def _inspect_ours(model: "Model", *, as_json: bool) -> None:
    from tflite_mel.errors import warn
    from tflite_mel.runtime import support
    from tflite_mel.spec import text

    if not model.is_intact:
        warn(f"{model.name} has changed since it was converted. Run: tflite-mel verify")
    ops, obstacles = Counter(sorted(op.name for op in model.operators)), support.obstacles(model)
    if as_json:
        tensors = {"inputs": [*map(asdict, model.inputs)], "outputs": [*map(asdict, model.outputs)]}
        runtimes = _as_json(obstacles)
        console.print_json({"bytes": len(model.content), **tensors, "ops": ops, "runtimes": runtimes, **model.metadata})
        return
    print(summary(model, f"model     {model.name}"))
    _print_ops_and_runtimes(ops, obstacles, {"gpu": "yes, in float16 and in float32"})
    if model.labels:
        print(f"{'':10}(for the front end's ops; a runtime may still refuse the classifier's)")
        print(f"labels    {textwrap.shorten(', '.join(model.labels[0]), 100) or 'none'}")
    print(console.labelled("spec", text.to_yaml(model.spec.to_dict())))


def _inspect_foreign(path: Path, sample_rate: int | None, *, as_json: bool) -> None:
    from tflite_mel.converters import inspect_any

    seen = inspect_any(path, sample_rate)
    if as_json:
        console.print_json({**seen.as_json(), "runtimes": _as_json(seen.obstacles)})
        return
    print(f"model     {path}: {seen.size / 1000:,.1f} kB, {seen.ops.total()} ops")
    for role, tensors in (("input", seen.inputs), ("output", seen.outputs)):
        for info, sizes in tensors:
            shape = ", ".join("any" if size is None else str(size) for size in sizes)
            print(f"{role:10}{console.printable(info.name)}: {info.dtype} [{shape}]{_quantization(info)}")
    untried = dict.fromkeys(("tflite-runtime", "micro", "gpu"), "likely. It has all the ops, but was not tried")
    untried["gpu"] += ". A spectrum in it may overflow a GPU's default float16"
    _print_ops_and_runtimes(seen.ops, seen.obstacles, untried)
    if seen.labels:
        print(f"labels    {console.printable(textwrap.shorten(', '.join(seen.labels), 100))}")
    print(console.labelled("front end", "\n".join(seen.front_end_lines())))


def _as_json(obstacles: Mapping[Any, list[str]]) -> dict[str, Any]:
    return {runtime: {"runs": not reasons, "obstacles": reasons} for runtime, reasons in obstacles.items()}


def _print_ops_and_runtimes(ops: Counter[str], obstacles: Mapping[Any, list[str]], yes: Mapping[str, str]) -> None:
    counts = ", ".join(f"{name}*{count}" if count > 1 else name for name, count in ops.items())
    print(textwrap.fill(counts, 110, initial_indent="ops       ", subsequent_indent=" " * 10))
    for index, (runtime, reasons) in enumerate(obstacles.items()):
        verdict = f"no. {'; '.join(reasons)}" if reasons else yes.get(runtime, "yes")
        print(f"{'' if index else 'runs on':10}{runtime}: {verdict}")


def bench(
    model: AnyModel,
    seconds: Annotated[float, Option(metavar="S", min=0, max=600, help="The clip, if it takes any length.")] = 1.0,
    sample_rate: SampleRate = None,
    threads: console.Threads = 1,
    runtime: console.RuntimeName = None,
    as_json: console.Json = False,
    verbose: console.Verbose = False,
) -> None:
    """Measure any model's latency and real-time factor on this device."""
    import numpy as np

    from tflite_mel.runtime import sessions, timer

    if loaded := _ours(model):
        call, audio_seconds = _call_of(loaded, seconds, threads, runtime)
    else:
        from tflite_mel.converters import bench_any

        call, audio_seconds = bench_any(model, cast(Any, runtime), threads, sample_rate, seconds)
    first = timer.race({"call": call}, 1)["call"][0]
    times = timer.race({"call": call}, int(np.clip(2 / first, 5, _BENCH_ROUNDS)))["call"]
    (median, slow), threads = np.percentile(times, [50, 95]), 1 if runtime == "c" else threads
    result = {
        "runtime": runtime or sessions.default_runtime(),
        "threads": threads,
        "audio_seconds": audio_seconds,
        "latency_ms": 1000 * median,
        "latency_p95_ms": 1000 * slow,
        "real_time_factor": audio_seconds and median / audio_seconds,
    }
    if as_json:
        console.print_json(result)
        return
    audio = f"for {audio_seconds:.3g} s of audio" if audio_seconds else "a call"
    print(f"runtime           {result['runtime']}, {threads} thread{'s' * (threads > 1)}")
    print(f"latency           {1000 * median:.3g} ms {audio} (p95 {1000 * slow:.3g} ms)")
    if audio_seconds:
        factor = median / audio_seconds
        print(f"real-time factor  {factor:.2g} ({1 / factor:,.0f} times faster than real time)")


def _call_of(model: "Model", seconds: float, threads: int, runtime: Any) -> tuple[Callable[[], Any], float | None]:
    """One call on noise, and the seconds of audio in it."""
    import numpy as np

    from tflite_mel import Extractor

    extractor, options = Extractor(model, threads=threads, runtime=runtime), model.options
    length = options.stream or options.samples or max(round(seconds * extractor.sample_rate), model.min_samples)
    shape = (options.batch, length, *model.input_format.sample_shape)
    clips = np.random.default_rng(0).uniform(-0.5, 0.5, shape).astype(np.float32)
    if options.stream:
        return partial(extractor.stream().push, clips[0]), length / extractor.sample_rate
    return partial(extractor, clips), options.batch * length / extractor.sample_rate
