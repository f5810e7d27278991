"""A live spectrogram in the terminal, from the microphone of a Raspberry Pi or any other computer.

On a desktop:  tflite-mel convert yamnet --stream 800 -o stream.tflite
On the Pi:     sudo apt install libportaudio2 && pip install ".[microphone]"
               python examples/raspberry_pi.py stream.tflite
"""

import sys
from contextlib import suppress

import numpy as np
import sounddevice
import soxr

from tflite_mel import Extractor

SHADES = np.array(list(" .:-=+*#%@"))
QUIET, LOUD = -6.0, 3.0  # In YAMNet's units, the natural log of a magnitude.


def main(model: str) -> None:
    extractor = Extractor(model)
    stream = extractor.stream()
    # Many USB microphones offer only their own rate, so it is converted here.
    with sounddevice.InputStream(channels=1, dtype="float32") as microphone, suppress(KeyboardInterrupt):
        resampler = soxr.ResampleStream(microphone.samplerate, extractor.sample_rate, 1)
        while True:
            chunk, overflowed = microphone.read(int(microphone.samplerate) // 20)
            if overflowed:
                print("Some audio was lost: the computer did not keep up.", file=sys.stderr)
            frames = stream.push(resampler.resample_chunk(chunk[:, 0]))  # [new frames, bands], for your classifier
            if len(frames):
                print("".join(SHADES[np.interp(frames.max(0), (QUIET, LOUD), (0, len(SHADES) - 1)).astype(int)]))


if __name__ == "__main__":
    main(sys.argv[1]) if len(sys.argv) == 2 else sys.exit(__doc__)
