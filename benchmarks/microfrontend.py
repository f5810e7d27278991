"""The time that micro-wake-word takes for 30 ms of a stream, beside pymicro-wakeword's features."""

import numpy as np
from pymicro_wakeword import MicroWakeWordFeatures

from benchmarks.tables import print_table
from tflite_mel import Extractor, signals
from tflite_mel.converters import convert
from tflite_mel.runtime.sessions import open_session
from tflite_mel.runtime.timer import race


def main() -> None:
    model = convert("micro-wake-word", stream=480)
    audio = signals.speech_like(16000, 16000)[4000:4480]
    pcm, session = (audio * 32768).astype(np.int16).tobytes(), open_session(model.content)
    inputs = [audio[None], np.zeros(model.inputs[1].shape, np.float32)]
    stream, in_c, theirs = Extractor(model).stream(), Extractor(model, runtime="c").stream(), MicroWakeWordFeatures()
    jobs = {
        "The .tflite, one call of LiteRT with its tensors set and read": lambda: session.run(inputs),
        "The .tflite, through Stream.push": lambda: stream.push(audio),
        "The C, through Stream.push": lambda: in_c.push(audio),
        "pymicro-wakeword's MicroWakeWordFeatures": lambda: list(theirs.process_streaming(pcm)),
    }
    rows = ([name, f"{min(times) * 1e6:.0f}"] for name, times in race(jobs, 200).items())
    print_table("480 samples, which are three frames", ["code", "µs"], rows)


if __name__ == "__main__":
    main()
