"""Fills in the page. Every piece of text goes through `_element`, which escapes it."""

import base64
import html
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from importlib import resources
from string import Template

from tflite_mel.runtime.model import Model
from tflite_mel.spec import derived, text

from ..report import Report
from . import pictures
from .findings import Findings

_MAX_ROWS = 200


def html_page(model: Model, report: Report, findings: Findings) -> bytes:
    template = Template(resources.files(__package__).joinpath("page.html").read_text(encoding="utf-8"))
    verdict = "passed" if report.passed else "failed"
    title, body = _element("title", f"{model.name}: {verdict}"), "\n".join(_sections(model, report, findings))
    return template.substitute(title=title, verdict=verdict, body=body).encode(errors="backslashreplace")


def _sections(model: Model, report: Report, findings: Findings) -> Iterator[str]:
    spec, unit, trial = model.spec, report.terms.unit, findings.shown(passed=report.passed)
    yield "<header>" + _element("h1", "Passed" if report.passed else "Failed")
    yield _element("p", f"{model.name} on {report.heading}. The limit is {report.terms}.")
    if report.allowance:
        yield _element("p", f"Up to {report.allowance:.2g} {unit} more is allowed, for the rounding of your features.")
    if causes := (*report.failures, *report.causes, *report.notes):
        yield "<ul>" + "".join(_element("li", cause[0].upper() + cause[1:]) for cause in causes) + "</ul>"
    if report.changes:
        yield "<p>For a model that gives yours, convert with " + _element("code", report.flags) + "</p>"
    errors = {"mean error": report.mean_error, "p99": report.p99_error, "worst": report.max_error}
    figures = {name: f"{error:.3g} {unit}" for name, error in errors.items() if report.cells}
    figures |= {"size": f"{len(model.content) / 1000:,.1f} kB", "precision": model.options.precision}
    yield "</header><dl>" + "".join(f"<div>{_element('dt', a)}{_element('dd', b)}</div>" for a, b in figures.items())

    gain = f" at {trial.gain_db} dB" if trial.gain_db else ""
    yield "</dl>" + _element("h2", f"Features of {trial.name}{gain}")
    reference = "Yours" if report.against else "Reference (full TensorFlow)"
    yield _picture(pictures.spectrograms(trial, spec, reference), "Both spectrograms, and their difference")
    if report.cells:
        yield _element("h2", "Error")
        yield _picture(pictures.error_profiles(findings, report.terms), "The error by band and by level")
    if len(findings.rows) > 1:
        yield _table(["clip", "gain (dB)", f"mean ({unit})", "p99", "worst"], _clip_rows(findings))
    if spec.mel:
        empty = int((~derived.filterbank(spec).any(0)).sum())
        yield _element("h2", f"Filterbank: {spec.mel.bands} bands" + f", of which {empty} are empty" * bool(empty))
        yield _picture(pictures.filterbank(spec), "The weights of each mel band")

    ops = Counter(op.name for op in model.operators)
    yield '<div class="columns"><section>' + _element("h2", f"{ops.total()} builtin ops")
    yield _table(["op", "count"], ops.most_common())
    tensors = [(tensor.name, tensor.dtype, list(tensor.shape)) for tensor in (*model.inputs, *model.outputs)]
    yield _element("h2", "Tensors") + _table(["name", "type", "shape"], tensors)
    yield "</section><section>" + _element("h2", "Spec") + _element("pre", text.to_yaml(spec.to_dict()))
    yield "</section></div>"


def _clip_rows(findings: Findings) -> Iterator[Sequence[object]]:
    """The worst first."""
    rows = sorted(findings.rows, key=lambda row: -float("inf") if isinstance(row[2], str) else -row[2]["max"])
    for name, gain_db, found in rows[:_MAX_ROWS]:
        yield name, gain_db, *([found] if isinstance(found, str) else (f"{error:.2g}" for error in found.values()))
    if len(rows) > _MAX_ROWS:
        yield [f"and {len(rows) - _MAX_ROWS} more"]


def _element(tag: str, content: object) -> str:
    return f"<{tag}>{html.escape(str(content))}</{tag}>"


def _table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [(header, "th"), *((row, "td") for row in rows)]
    cells = ("".join(_element(tag, cell) for cell in row) for row, tag in lines)
    return "<table>" + "".join(f"<tr>{row}</tr>" for row in cells) + "</table>"


def _picture(png: bytes, description: str) -> str:
    return f'<img alt="{html.escape(description)}" src="data:image/png;base64,{base64.b64encode(png).decode()}">'
