"""The commands that describe presets and models."""

from collections import Counter
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any, cast

from typer import Argument, Option

from tflite_mel.cli import console

if TYPE_CHECKING:
    from tflite_mel.runtime.model import Model

_BENCH_ROUNDS = 200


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
            lines.append(line + (f", scale {tensor.scale:.6g}, zero point {tensor.zero_point}" if tensor.scale else ""))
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


def inspect(model: console.ModelPath, as_json: console.Json = False, verbose: console.Verbose = False) -> None:
    """Show a model's Spec, tensors, ops and runtimes."""
    import textwrap

    from tflite_mel.errors import warn
    from tflite_mel.runtime import support
    from tflite_mel.runtime.model import Model
    from tflite_mel.spec import text

    loaded = Model.load(model)
    if not loaded.is_intact:
        warn(f"{model} has changed since it was converted. Run: tflite-mel verify")
    ops, obstacles = Counter(sorted(op.name for op in loaded.operators)), support.obstacles(loaded)
    if as_json:
        tensors = {"inputs": [*map(asdict, loaded.inputs)], "outputs": [*map(asdict, loaded.outputs)]}
        runtimes = {runtime: {"runs": not reasons, "obstacles": reasons} for runtime, reasons in obstacles.items()}
        console.print_json(
            {"bytes": len(loaded.content), **tensors, "ops": ops, "runtimes": runtimes, **loaded.metadata}
        )
        return
    print(summary(loaded, f"model     {model}"))
    counts = ", ".join(f"{name}*{count}" if count > 1 else name for name, count in ops.items())
    print(textwrap.fill(counts, 110, initial_indent="ops       ", subsequent_indent=" " * 10))
    for index, (runtime, reasons) in enumerate(obstacles.items()):
        verdict = f"no. {'; '.join(reasons)}" if reasons else f"yes; {support.GPU_NOTE}" if runtime == "gpu" else "yes"
        print(f"{'' if index else 'runs on':10}{runtime}: {verdict}")
    if loaded.labels:
        print(f"{'':10}(for the front end's ops; a runtime may still refuse the classifier's)")
        print(f"labels    {textwrap.shorten(', '.join(loaded.labels[0]), 100) or 'none'}")
    print(console.labelled("spec", text.to_yaml(loaded.spec.to_dict())))


def bench(
    model: console.ModelPath,
    seconds: Annotated[float, Option(metavar="S", min=0, max=600, help="The clip, if it takes any length.")] = 1.0,
    threads: console.Threads = 1,
    runtime: console.RuntimeName = None,
    as_json: console.Json = False,
    verbose: console.Verbose = False,
) -> None:
    """Measure a model's latency and real-time factor on this device."""
    import numpy as np

    from tflite_mel import Extractor
    from tflite_mel.runtime import sessions, timer
    from tflite_mel.runtime.model import Model

    loaded = Model.load(model)
    extractor = Extractor(loaded, threads=threads, runtime=cast(Any, runtime))
    options, rate, threads = loaded.options, extractor.sample_rate, 1 if runtime == "c" else threads
    length = options.stream or options.samples or max(round(seconds * rate), loaded.min_samples)
    shape = (options.batch, length, *loaded.input_format.sample_shape)
    clips = np.random.default_rng(0).uniform(-0.5, 0.5, shape).astype(np.float32)
    stream = extractor.stream() if options.stream else None
    call = (lambda: stream.push(clips[0])) if stream else (lambda: extractor(clips))
    first = timer.race({"call": call}, 1)["call"][0]
    times = timer.race({"call": call}, int(np.clip(2 / first, 5, _BENCH_ROUNDS)))["call"]
    median, slow = np.percentile(times, [50, 95])
    audio_seconds = (1 if stream else options.batch) * length / rate
    result = {
        "runtime": runtime or sessions.default_runtime(),
        "threads": threads,
        "audio_seconds": audio_seconds,
        "latency_ms": 1000 * median,
        "latency_p95_ms": 1000 * slow,
        "real_time_factor": median / audio_seconds,
    }
    if as_json:
        console.print_json(result)
        return
    print(f"runtime           {result['runtime']}, {threads} thread{'s' * (threads > 1)}")
    print(f"latency           {1000 * median:.3g} ms for {audio_seconds:.3g} s of audio (p95 {1000 * slow:.3g} ms)")
    print(f"real-time factor  {median / audio_seconds:.2g} ({audio_seconds / median:,.0f} times faster than real time)")
