"""The time that micro-wake-word takes for 30 ms of a stream, beside pymicro-wakeword."""

import argparse
import itertools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from pymicro_wakeword import MicroWakeWord, MicroWakeWordFeatures, Model

from benchmarks.tables import print_table
from tflite_mel import Extractor, load_audio
from tflite_mel.converters import convert
from tflite_mel.runtime.sessions import open_session
from tflite_mel.runtime.timer import race


def on_each(chunks: Sequence[Any], job: Callable[[Any], object]) -> Callable[[], object]:
    """Fed one chunk again and again, a processor would learn the branches that C takes for it."""
    following = itertools.cycle(chunks)
    return lambda: job(next(following))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recording", type=Path)
    audio = load_audio(parser.parse_args().recording, 16000)
    chunks = list(audio[: len(audio) // 480 * 480].reshape(-1, 480))
    pcm = [np.clip(chunk * 32768, -32768, 32767).astype(np.int16).tobytes() for chunk in chunks]

    model = convert("micro-wake-word", stream=480)
    session, state = open_session(model.content), np.zeros(model.inputs[1].shape, np.float32)
    features, word = MicroWakeWordFeatures(), MicroWakeWord.from_builtin(Model.HEY_MYCROFT)
    jobs = {
        "The .tflite on LiteRT, with its tensors set and read": on_each(
            chunks, lambda x: session.run([x[None], state])
        ),
        "The .tflite, through `Stream.push`": on_each(chunks, Extractor(model).stream().push),
        "The C, through `Stream.push`": on_each(chunks, Extractor(model, runtime="c").stream().push),
        "pymicro-wakeword's features": on_each(pcm, lambda x: [*features.process_streaming(x)]),
        "pymicro-wakeword's features and classifier": on_each(
            pcm, lambda x: [*map(word.process_streaming, features.process_streaming(x))]
        ),
    }
    rows = ([name, f"{np.percentile(times, 10) * 1e6:.0f}"] for name, times in race(jobs, 300).items())
    print_table("480 samples, which are three frames", ["code", "µs"], rows)


if __name__ == "__main__":
    main()
