"""What the user knows, as the Spec's keys, held fixed while a guess moves."""

import functools
import operator
from collections.abc import Callable, Mapping
from typing import Any

from tflite_mel.errors import MelError
from tflite_mel.spec import Spec
from tflite_mel.stages.base import MAX_BANDS, MAX_FFT

from .guess import Guess

_FIELDS = {
    "frames.hop": "hop",
    "frames.remove_mean": "remove_mean",
    "window.kind": "window",
    "window.periodic": "periodic",
    "spectrum.n_fft": "n_fft",
    "spectrum.power": "power",
    "mel.fmin": "fmin",
    "mel.fmax": "fmax",
    "mel.scale": "scale",
    "mel.triangles": "triangles",
    "mel.norm": "norm",
    "mel.sample_rate": "bank_rate",
    "mel.snap_size": "snap_size",
    "mel.keep_peaks": "keep_peaks",
}


def constrained(known: Mapping[str, Any]) -> Callable[[Guess], Guess]:
    """A function that gives any guess the known values."""
    fields = {field: known[key] for key, field in _FIELDS.items() if known.get(key) not in (None, "custom")}
    for key, in_frame in (("waveform.preemphasis", False), ("frames.preemphasis", True)):
        if known.get(key):
            fields |= {"preemphasis": known[key], "preemphasis_in_frame": in_frame}

    def constrain(guess: Guess) -> Guess:
        guess = guess.but(**fields) if fields else guess
        if guess.mfcc and known.get("mel.bands"):
            guess = guess.but(bands=known["mel.bands"])
        return guess.with_span(known["frames.length"] - (not guess.periodic)) if known.get("frames.length") else guess

    return constrain


def checked(known: Mapping[str, Any]) -> dict[str, Any]:
    """With each value as a Spec holds it. A wrong key or value is an error now, and not a search that fails."""
    if not isinstance(known, Mapping) or not all(isinstance(key, str) for key in known):
        raise MelError("known must map a Spec's keys to values, as in {'frames.hop': 160}.")
    # Roomy enough that only the known values can be at odds.
    roomy = Spec(sample_rate=1_000_000, frames={"hop": 1}, spectrum={"n_fft": MAX_FFT}, mel={"bands": MAX_BANDS})
    is_log = any(key in known for key in ("compression.offset", "compression.base"))
    roomy = roomy.with_log(floor=1) if is_log else roomy.with_db()
    needs_mfcc = any(key.startswith("mfcc.") for key in known)
    fields = roomy.replace({**({"mfcc": {"coefficients": 1}} if needs_mfcc else {}), **known}).model_dump()
    paths = {key: key.split(".") for key in known}
    return {key: functools.reduce(operator.getitem, path, fields) for key, path in paths.items()}
