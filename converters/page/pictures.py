"""The page's figures, as PNG."""

import io
from typing import Any

import numpy as np

from tflite_mel import plot
from tflite_mel.spec import Spec, derived, geometry

from .. import scoring
from ..terms import Terms
from ..trials import Trial
from .findings import LEVEL_STEP_DB, Findings, Profile

_WIDTH = 10
_MEAN, _WORST, _LIMIT = "#2563eb", "#ea580c", "#52525b"


def _png(figure: Any) -> bytes:
    content = io.BytesIO()
    figure.savefig(content, format="png", dpi=130, metadata={"Software": None})
    return content.getvalue()


def spectrograms(trial: Trial, spec: Spec, reference_title: str) -> bytes:
    tables = {reference_title: _as_table(trial.expected, trial.got, spec), "Model": geometry.as_table(trial.got, spec)}
    figure = plot.new_figure(_WIDTH, 2.3 * (2 + bool(trial.errors)))
    panels = figure.subplots(2 + bool(trial.errors), sharex=True)
    shown = {title: plot.displayed(np.nan_to_num(table, posinf=0, neginf=0), spec) for title, table in tables.items()}
    low, high = (extreme([extreme(table) for table, _ in shown.values()]) for extreme in (np.min, np.max))
    for axes, (title, (table, label)) in zip(panels, shown.items(), strict=False):
        figure.colorbar(plot.draw(axes, table, spec, cmap="magma", vmin=low, vmax=high), label=label, pad=0.01)
        axes.set_title(title, loc="left")
    if trial.errors:
        _draw_difference(figure, panels[2], trial.errors, np.sign(tables["Model"] - tables[reference_title]), spec)
    for axes in panels:
        axes.set_ylabel(axes.get_ylabel().partition(",")[0])
        axes.label_outer()
    return _png(figure)


def _as_table(features: np.ndarray, like: np.ndarray, spec: Spec) -> np.ndarray:
    """Other code's features may have any shape. They are drawn with the model's number of bands upright."""
    if features.shape == like.shape:
        return geometry.as_table(features, spec)
    plane = np.atleast_2d(features.squeeze())
    table, bands = plane.reshape(-1, plane.shape[-1]), geometry.feature_bands(spec)
    return table.T if abs(len(table) - bands) < abs(table.shape[1] - bands) else table


def _draw_difference(figure: Any, axes: Any, errors: scoring.Errors, signs: np.ndarray, spec: Spec) -> None:
    signed = np.where(errors.scored, signs * errors.values, 0)
    reach = abs(signed).max() or 1e-6
    image = plot.draw(axes, signed, spec, cmap="RdBu_r", vmin=-reach, vmax=reach, interpolation="nearest")
    figure.colorbar(image, label=scoring.unit_of(spec), pad=0.01)
    axes.set_title("Difference in the scored cells: red where the model is higher", loc="left")


def error_profiles(findings: Findings, terms: Terms) -> bytes:
    figure = plot.new_figure(_WIDTH, 3)
    by_band, by_level = figure.subplots(1, 2)
    _draw_profile(by_band, findings.by_band, np.arange(len(findings.by_band.counts)), terms)
    by_band.set(xlabel="band", ylabel=f"error ({terms.unit})")
    by_band.set_title("By band", loc="left")
    middles = np.arange(len(findings.by_level.counts)) + 0.5
    if terms.unit == "dB":
        _draw_profile(by_level, findings.by_level, -LEVEL_STEP_DB * middles, terms)
        if (left := by_level.get_xlim()[0]) < -terms.within_db:
            by_level.axvspan(left, -terms.within_db, color="#f1f1f3", zorder=0, label="not scored")
        by_level.set(xlabel="level against the clip's strongest (dB)", xlim=(left, 0))
    else:
        _draw_profile(by_level, findings.by_level, 100 * middles / len(middles), terms)
        by_level.set_xlabel("value (% of the clip's range)")
    by_level.set_title("By level", loc="left")
    figure.legend(*by_level.get_legend_handles_labels(), loc="outside right upper", frameon=False)
    return _png(figure)


def _draw_profile(axes: Any, profile: Profile, positions: np.ndarray, terms: Terms) -> None:
    used = profile.counts > 0
    for label, colour, errors in (
        ("worst", _WORST, profile.worst),
        ("mean", _MEAN, profile.sums / np.maximum(profile.counts, 1)),
    ):
        axes.semilogy(positions[used], np.maximum(errors[used], 1e-7), ".-", color=colour, label=label, markersize=3)
    name = "max" if terms.max else "p99"
    axes.axhline(getattr(terms, name), color=_LIMIT, linestyle="--", linewidth=1, label=f"limit on {name}")
    axes.spines[["top", "right"]].set_visible(False)


def filterbank(spec: Spec) -> bytes:
    weights = derived.filterbank(spec)
    figure = plot.new_figure(_WIDTH, 2.2)
    axes = figure.subplots()
    axes.plot(np.linspace(0, spec.sample_rate / 2, len(weights)), weights, linewidth=0.8)
    axes.set(xlabel="frequency (Hz)", ylabel="weight", xlim=(0, spec.sample_rate / 2), ylim=(0, None))
    axes.spines[["top", "right"]].set_visible(False)
    return _png(figure)
