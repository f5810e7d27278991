"""What the app's tests play in place of the microphone, and the words that Python hears in it.

With TFLITE_MEL_SPOKEN_DIGITS, that is a test take of each digit. Otherwise it is other speech.
"""

import json
import os
from pathlib import Path

import numpy as np
import soxr

from tflite_mel import Extractor

from ..keywords.digits import read_takes
from ..keywords.measure import CONDITIONS, PAUSE_SECONDS, as_pcm, dictation, events_in
from ..make_assets import ASSETS, RATES


def write_microphone(folder: Path, speech: np.ndarray, speech_rate: int) -> None:
    archive = os.environ.get("TFLITE_MEL_SPOKEN_DIGITS")
    first_takes = [take for take in read_takes(Path(archive)) if take.number == 0] if archive else []
    # Each digit has six, of which this picks another speaker's each time.
    takes = [first_takes[6 * digit + digit % 6] for digit in range(10)] if archive else []
    folder.mkdir()
    for rate in RATES:
        # The first digit starts with the first sample.
        digits = dictation(takes, rate, *CONDITIONS["close, quiet room"])[0][PAUSE_SECONDS * rate :]
        pcm = np.concatenate([digits, as_pcm(soxr.resample(speech, speech_rate, rate))])
        pcm = pcm[: len(pcm) - len(pcm) % (rate // 2)]
        pcm.astype("<i2").tofile(folder / f"{rate}.s16le")
        extractor = Extractor(ASSETS / f"keywords-{rate}.tflite")
        events = [event for event in events_in(extractor, pcm) if event.seconds <= len(pcm) / rate]
        spoken = [extractor.labels[take.digit] for take in takes]
        heard = {"heard": [event.label for event in events], "seconds": [event.seconds for event in events]}
        (folder / f"{rate}.json").write_text(json.dumps({**heard, "spoken": spoken}))
