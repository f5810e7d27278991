"""The C that mixes down and resamples the caller's audio, before it goes into the first queue."""

import numpy as np

from tflite_mel.filters.resampling import Resampler
from tflite_mel.ir.input_format import InputFormat

from ..text import call, float_literal, indented, wrapped
from .code import Code

#: The input samples that are taken at a time.
_RUN = 128
#: What the templates have where the audio goes into the queue as it is.
PLAIN_INPUT = {
    "input_type": "",
    "fed_type": "${name}_sample_t",
    "fed_scale": "${NAME}_INPUT_SCALE",
    "feed": "feed",
    "end_input": "",
    "resample_length": "",
}


class InputWriter:
    """Works out what templates/input.c needs."""

    def __init__(self, audio: InputFormat, code: Code) -> None:
        self._code = code
        self.macros: dict[str, object] = {"UP": audio.up, "DOWN": audio.down, "INPUT_RUN": _RUN}
        self._fields = ["int owed;"]
        #: Those of its part of the state, but for the counts.
        self.words = 0
        self._lines: list[str] = []
        self._place, most = "input->output", _RUN
        if audio.resamples:
            self._place, most = self._resample(Resampler(audio.rate, audio.spec_rate))
        else:
            self._lines.append("const int made = count;")
        self._array("output", most)

    @property
    def values(self) -> dict[str, object]:
        """The values of the templates' placeholders."""
        fields = indented(self._fields)
        return {
            "input_type": f"typedef struct {{\n{fields}\n}} ${{name}}_input;",
            "input_place": self._place,
            "input_filters": wrapped(indented(self._lines)),
            "fed_type": "float",
            "fed_scale": "1.0f",
            "feed": "feed_converted",
            "end_input": "end_converting(&job, $pass);",
            "resample_length": "const size_t taken = samples;\n  samples = resampled(taken);",
        }

    def _resample(self, resampler: Resampler) -> tuple[str, int]:
        """Writes the filters. Returns where new inputs go, and the most outputs that they make."""
        spans, places, filters, most = resampler.spans(range(1)), [], [], _RUN
        self._fields.append(f"int taken[{len(resampler.filters)}], turn[{len(resampler.filters)}];")
        for number, (each, outputs) in enumerate(zip(resampler.filters, spans[1:], strict=True)):
            # Only the first filter starts on zeros. It makes those before the clip's start that the second needs.
            zeros = 0 if number else -spans[0].start
            self._array(f"held_{number}", max(zeros, each.length) + most)
            most = (max(zeros - each.length, 0) + most + 1) * each.up // each.down + 2
            taps = self._table("taps", each.taps, f"Resampling by {each.up}/{each.down}: a row for each phase.")
            shape = (
                f"NEW(polyphase){{{each.up}, {each.down}, {each.length}, {outputs.start % each.up}, {zeros}, {taps}}}"
            )
            filters.append((shape, f"input->held_{number}", f"&input->taken[{number}]", f"&input->turn[{number}]"))
            places.append(f"input->held_{number} + {f'{zeros} + ' * bool(zeros)}input->taken[{number}]")
        self._lines.append("input->taken[0] += count;")
        if len(filters) > 1:
            self._lines.append(f"input->taken[1] += {call('run_filter', *filters[0], places[1], 'INT_MAX')};")
        last = call("run_filter", *filters[-1], "input->output", "(input->owed + DOWN / 2) / DOWN")
        self._lines.append(f"const int made = {last};")
        if resampler.start_correction:
            self._correct_start(*resampler.start_correction)
        return places[0], most

    def _correct_start(self, weights: np.ndarray, shapes: np.ndarray) -> None:
        self.macros |= {"START_INPUTS": len(weights), "START_SUMS": len(shapes), "START_OUTPUTS": shapes.shape[1]}
        self._fields.append("int inputs_seen, outputs_seen;")
        self._array("sums", len(shapes))
        first = self._table("start_weights", weights, "From a clip's first inputs to a few sums.")
        second = self._table("start_shapes", shapes, "From those to what its first outputs lack.")
        self._lines.insert(0, f"gather_start(input->sums, &input->inputs_seen, to, count, {first});")
        self._lines.append(f"correct_start(input->sums, &input->outputs_seen, input->output, made, {second});")

    def _array(self, name: str, size: int) -> None:
        self._fields.append(f"float {name}[{size}];")
        self.words += size

    def _table(self, name: str, values: np.ndarray, about: str) -> str:
        return self._code.table("float", name, map(float_literal, values.ravel()), about)
