"""The front end inside a model, confirmed by running probe audio up to its end."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from tflite_mel import signals
from tflite_mel.errors import MelError
from tflite_mel.reference.driver import reference_features
from tflite_mel.spec import Spec
from tflite_mel.stages.mel import Mel

from .audio_input import AudioInput, rate_input, stated_rate
from .model import ForeignModel
from .probing import Prober
from .recovery import FrontEnd, NoFrontEnd, readings, why_none
from .splicing import OUR_FEATURES

USUAL_RATE = 16000
#: For a model of any length. They are no round numbers, so that no reading fits them all by chance.
PROBE_SECONDS = (2.3071, 1.1513, 3.7129)
#: Of the features' range: at p99, or at the median where the original rounds.
_EXACT, _APPROXIMATE = 1e-3, 0.02


@dataclass(frozen=True)
class Found:
    """`whole` is all of the front end, with its windows and banks named.

    `replaced` has the graph's very constants, and leaves out the ops that round. Scores can depend on both.
    """

    prober: Prober
    audio: AudioInput
    whole: FrontEnd
    replaced: FrontEnd
    is_rate_known: bool
    #: False where the original's front end cannot be run here.
    is_confirmed: bool

    @property
    def specs(self) -> list[Spec]:
        """One for each branch that the front end does not join."""
        return [cut.spec for cut in self.whole.cuts]


def find_front_end(model: ForeignModel, sample_rate: int | None) -> Found:
    """It raises NoFrontEnd, with the reason."""
    if sample_rate is not None and (isinstance(sample_rate, bool) or sample_rate not in range(1, 1_000_001)):
        raise MelError(f"--sample-rate must be a whole number of Hz, from 1 to 1,000,000, not {sample_rate!r}.")
    if any(tensor.name == OUR_FEATURES.encode() for tensor in model.graph.tensors):
        raise NoFrontEnd(f"{model.name} has tflite-mel's front end already.")
    with model.reading():
        audio, stated = AudioInput.of(model), stated_rate(model)
        if stated and sample_rate not in (None, stated):
            raise MelError(f"{model.name} says that it takes {stated} Hz. Leave out --sample-rate.")
        prober, is_rate_known = (
            Prober(model, audio, int(sample_rate or stated or USUAL_RATE)),
            bool(sample_rate or stated),
        )
        if not audio:
            raise why_none(model, audio, prober.rate)
        first = _first_reading(prober, audio) if not is_rate_known and rate_input(model) is None else None
        if first and (made_for := _rate_of_the_banks(first)):
            prober, is_rate_known = replace(prober, rate=made_for), True
        named, exact = (_best(prober, audio, exact=is_exact) for is_exact in (False, True))
        if (whole := named or exact) and (replaced := exact or named):
            return Found(prober, audio, whole[0], replaced[0], is_rate_known, replaced[1])
        if not _first_reading(prober, audio):
            raise why_none(model, audio, prober.rate)
    raise NoFrontEnd(
        f"{model.name} has a front end, but the Spec that was read from it does not give the same features."
    )


def probe_lengths(audio: AudioInput, rate: int) -> list[int]:
    """The first is the one that is traced."""
    return [audio.samples] if audio.samples else [int(seconds * rate) for seconds in PROBE_SECONDS]


def _first_reading(prober: Prober, audio: AudioInput) -> FrontEnd | None:
    return next(readings(prober.model, audio, prober.rate, probe_lengths(audio, prober.rate)[0], exact=False), None)


def _rate_of_the_banks(front: FrontEnd) -> int | None:
    """The mel scale has a knee, so a bank's shape tells the rate that it was made for."""
    banks = [(x, cut.spec) for cut in front.cuts for x in cut.spec.stages_by_key.values() if isinstance(x, Mel)]
    rates = {int(bank.sample_rate or spec.sample_rate) for bank, spec in banks}
    return rates.pop() if len(rates) == 1 else None


def _best(prober: Prober, audio: AudioInput, *, exact: bool) -> tuple[FrontEnd, bool] | None:
    """The first reading that fits, and whether the original could be run to see that."""
    for front in readings(prober.model, audio, prober.rate, probe_lengths(audio, prober.rate)[0], exact=exact):
        if (fits := _fits(prober, audio, front)) is not False:
            return front, bool(fits)
    return None


def _fits(prober: Prober, audio: AudioInput, front: FrontEnd) -> bool | None:
    """None if the original cannot be run."""
    lengths = probe_lengths(audio, prober.rate)
    if not audio.samples:
        steps = front.cuts[0].spec.graph.timing.steps
        lengths += [steps.samples_for(steps.count(lengths[1]) + 1) - less for less in (0, 1)]
    made = [signals.built_in(prober.rate, length) for length in lengths]
    clips = [each["noise"] for each in made] + [made[0]["speech-like"]] * (not front.is_approximate)
    results = prober.tried(prober.up_to([cut.tensor for cut in front.cuts]), map(prober.inputs, clips))
    if isinstance(results, MelError):
        return _agrees_at_other_lengths(prober, audio, front, lengths[1:]) and None
    for clip, outputs in zip(map(audio.as_audio.rounded, clips), results, strict=True):
        for cut, got in zip(front.cuts, outputs, strict=True):
            if len(clip) < cut.spec.graph.timing.min_samples:
                return False
            expected, first_clip = (
                reference_features(clip, cut.spec).ravel(),
                np.split(got, audio.batch or 1)[0].ravel(),
            )
            if first_clip.size != expected.size:
                return False
            errors = np.nan_to_num(abs(first_clip - expected), nan=0, posinf=0) / (np.ptp(expected) or 1)
            error = np.median(errors) if front.is_approximate else np.percentile(errors, 99)
            if not np.isfinite(first_clip).any() or error > (_APPROXIMATE if front.is_approximate else _EXACT):
                return False
    return True


def _agrees_at_other_lengths(prober: Prober, audio: AudioInput, front: FrontEnd, lengths: Sequence[int]) -> bool:
    """The graph is traced again, which at least shows its shapes."""
    for length in lengths:
        again = next(readings(prober.model, audio, prober.rate, length, exact=False), None)
        sizes = {cut.tensor: np.prod(cut.shape) for cut in again.cuts} if again else {}
        if any(sizes.get(cut.tensor) != np.prod(cut.spec.shape(length)) for cut in front.cuts):
            return False
    return True
