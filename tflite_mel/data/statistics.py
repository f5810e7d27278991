"""Per-band statistics that can be merged shard by shard."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from tflite_mel.constants import scaling
from tflite_mel.spec import Spec
from tflite_mel.spec.stages import MinMax, PerClip

_WAITING_VALUES = 1 << 17


@dataclass(frozen=True)
class Statistics:
    frames: int
    min: np.ndarray
    max: np.ndarray
    mean: np.ndarray
    std: np.ndarray

    @classmethod
    def of(cls, table: np.ndarray) -> "Statistics":
        return cls(len(table), table.min(0), table.max(0), table.mean(0, np.float64), table.std(0, np.float64))

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "Statistics":
        return cls(fields["frames"], *(np.array(fields[name]) for name in ("min", "max", "mean", "std")))

    def to_json(self) -> dict[str, Any]:
        return {name: np.asarray(value).tolist() for name, value in vars(self).items()}

    def __add__(self, other: "Statistics") -> "Statistics":
        frames = self.frames + other.frames
        share, gap = other.frames / frames, other.mean - self.mean
        variance = (1 - share) * self.std**2 + share * other.std**2 + share * (1 - share) * gap**2
        extremes = np.minimum(self.min, other.min), np.maximum(self.max, other.max)
        return Statistics(frames, *extremes, self.mean + share * gap, np.sqrt(variance))


class BySpeaker:
    """Short clips wait and are summed many at once, since NumPy's cost for a call would outweigh their own."""

    def __init__(self) -> None:
        self._totals: dict[str, Statistics] = {}
        self._waiting: dict[str, list[np.ndarray]] = {}
        self._waiting_values = 0

    def add(self, speaker: str, more: Statistics) -> None:
        self._totals[speaker] = self._totals[speaker] + more if speaker in self._totals else more

    def add_frames(self, speaker: str, table: np.ndarray) -> None:
        self._waiting.setdefault(speaker, []).append(table)
        self._waiting_values += table.size
        if self._waiting_values > _WAITING_VALUES:
            self.totals()

    def totals(self) -> dict[str, Statistics]:
        for speaker, tables in self._waiting.items():
            self.add(speaker, Statistics.of(np.concatenate(tables)))
        self._waiting, self._waiting_values = {}, 0
        return self._totals


def normalizing_spec(spec: Spec, overall: Statistics) -> Spec | None:
    """The Spec whose features are `(x - mean) / std` of the stored ones. None if no one Spec can give that."""
    stage = spec.normalization
    pads_afterwards = spec.length and not spec.length.before_normalization
    if isinstance(stage, PerClip) or (isinstance(stage, MinMax) and stage.clip) or (stage and pads_afterwards):
        return None
    centre, spread = scaling.centre_and_spread(stage) if stage else (0.0, 1.0)
    # A band that never changes is only centred.
    std = np.where(overall.std > 1e-6 * abs(overall.mean), overall.std, 1.0)
    normalization = {"kind": "standard", "mean": centre + spread * overall.mean, "std": spread * std}
    return spec.replace(
        {"normalization": normalization, **({"length.before_normalization": True} if spec.length else {})}
    )
