"""The C that mixes down and resamples the caller's audio, before it goes into the first queue."""

import math

import numpy as np

from tflite_mel.filters.resampling import Polyphase, Resampler
from tflite_mel.ir.input_format import InputFormat

from ..text import call, float_literal, indented, wrapped
from .arithmetic import Arithmetic
from .polyphase import LONGEST_BUNDLE, WIDE_GROUP, tap_table, write_kernel

#: For each lane, as many inputs are taken at a time as give this many outputs, within the limits that follow.
_RUN_OUTPUTS, _SHORTEST_RUN, _LONGEST_RUN = 80, 8, 240
#: In fixed point, full scale is two to this power: in PCM, and after mixing down for no filter, one and two. Each
#: filter at least halves it, since a product keeps only its upper half.
_PCM_BITS, _MIXED_BITS = 15, (29, 29, 30)
#: The templates have these values where the audio goes into the queue as it is.
PLAIN_INPUT = {"input_type": "", "feed": "feed", "end_input": "", "resample_length": ""}


class InputWriter:
    """Works out the macros, tables and statements that templates/input.c needs."""

    def __init__(self, audio: InputFormat, arithmetic: Arithmetic, *, takes_pcm: bool) -> None:
        """With `takes_pcm`, fixed-point samples are clipped and truncated to 16 bits, as the microfrontend wants."""
        self._code, self._word = arithmetic.code, arithmetic.word
        self._is_fixed_point = arithmetic.sample_exponent is not None
        self._lanes = " * ${NAME}_MAX_LANES" * (arithmetic.most_lanes > 1)
        run = min(max(math.ceil(_RUN_OUTPUTS * audio.down / audio.up), _SHORTEST_RUN), _LONGEST_RUN)
        self.macros: dict[str, object] = {"UP": audio.up, "DOWN": audio.down, "LEAST_INPUT_RUN": run}
        self.macros["INPUT_RUN"] = f"({run}{self._lanes})"
        self._fields = ["int owed, waiting;"]
        #: The number of words in its part of the state on a microcontroller, without the counts.
        self.words = 0
        self._lines: list[str] = []
        #: The files of library/ that it needs, in order.
        self.library = f"{'fixed' if self._is_fixed_point else 'float'}_resampling", "resampling"
        resampler = Resampler(audio.rate, audio.spec_rate) if audio.resamples else None
        self._place, lost_bits = self._resample(resampler, run) if resampler else self._only_mix(run)
        if arithmetic.sample_exponent is not None:
            mixed_bits = _MIXED_BITS[len(resampler.filters) if resampler else 0]
            self.macros["MIXED_FACTOR"] = 2 ** (mixed_bits - _PCM_BITS)
            if resampler or takes_pcm:
                function = "to_whole_samples" if takes_pcm else "to_samples"
                self._lines.append(f"{function}(input->output, made, {2 ** (mixed_bits - lost_bits - _PCM_BITS)});")

    @property
    def values(self) -> dict[str, object]:
        """The values of the templates' placeholders."""
        fields = indented(self._fields)
        return {
            "input_type": f"typedef struct {{\n{fields}\n}} ${{name}}_input;",
            "input_place": self._place,
            "input_filters": wrapped(indented(self._lines)),
            "feed": "feed_converted",
            "end_input": "end_converting(&job, $pass);",
            "resample_length": "const size_t taken = samples;\n  samples = resampled(taken);",
        }

    def _only_mix(self, run: int) -> tuple[str, int]:
        self._lines.append("const int made = count;")
        self._array("output", 0, run)
        return "input->output", 0

    def _resample(self, resampler: Resampler, run: int) -> tuple[str, int]:
        """Writes the filters, which take `run` inputs for each lane.

        Returns the place where new inputs go, and the bits by which the filters lower a fixed-point scale.
        """
        self.macros["WIDE_GROUP"] = WIDE_GROUP
        self._fields.append(f"int taken[{len(resampler.filters)}], turn[{len(resampler.filters)}];")
        spans, places, filters, spare, lost_bits = resampler.spans(range(1)), [], [], 0, 0
        for number, (each, outputs) in enumerate(zip(resampler.filters, spans[1:], strict=True)):
            # Only the first filter starts on zeros. It makes those before the clip's start that the second needs.
            zeros = 0 if number else -spans[0].start
            # A group's inputs reach this much further than one output's, at each end.
            overhang = WIDE_GROUP * each.down // each.up + 1
            self._array(f"held_{number}", max(zeros, each.length + overhang) + overhang + LONGEST_BUNDLE + spare, run)
            # What the first zeros give is less than the next filter's length, so it needs no room of its own.
            spare = (spare + 1) * each.up // each.down + 2
            run = math.ceil(run * each.up / each.down)
            tap_bits = 31 if abs(each.taps).max() < 0.999 else 30
            lost_bits += 32 - tap_bits
            shape = self._filter(each, outputs.start, zeros, tap_bits)
            filters.append((shape, f"input->held_{number}", f"&input->taken[{number}]", f"&input->turn[{number}]"))
            places.append(f"input->held_{number} + {f'{zeros} + ' * bool(zeros)}input->taken[{number}]")
        self._array("output", spare, run)
        self.macros["LEAST_LAG"] = resampler.least_lag
        self._lines += [
            "input->taken[0] += count, input->waiting += count;",
            "/* The filters are quicker on many samples, so those that cannot complete a frame wait for more. */",
            "const int wanted = $samples_wanted;",
            "if (audio && input->waiting < INPUT_RUN && input->owed / DOWN - LEAST_LAG < wanted) return count;",
        ]
        if len(filters) > 1:
            self._lines.append(f"input->taken[1] += {call('run_filter', *filters[0], places[1], 'INT_MAX')};")
        last = call("run_filter", *filters[-1], "input->output", "(input->owed + DOWN / 2) / DOWN")
        self._lines.append(f"const int made = {last};")
        if resampler.start_correction:
            self._correct_start(*resampler.start_correction, lost_bits)
        return places[0], lost_bits

    def _filter(self, polyphase: Polyphase, first_output: int, zeros: int, tap_bits: int) -> str:
        """Writes a filter's tables, with vectors and without, and returns its `polyphase`."""
        if self._is_fixed_point:
            # Helium takes halved taps, so each must be even.
            taps = np.ldexp(np.rint(np.ldexp(polyphase.taps, tap_bits - 1)), 1 - tap_bits)
            polyphase = Polyphase(polyphase.up, polyphase.down, taps)
        about, forms = f"Resampling by {polyphase.up}/{polyphase.down}", []
        for group, title, kind in ((WIDE_GROUP, "wide_taps", "with vectors"), (1, "taps", "without vectors")):
            table = tap_table(polyphase, first_output, group)
            name = self._table(title, table.taps, tap_bits - (group > 1), f"{about}: the taps {kind}.")
            sizes = table.outputs, table.inputs, polyphase.length, first_output % polyphase.up, zeros
            kernel = write_kernel(table, self._code, f"{about}, {kind}")
            forms.append(", ".join(map(str, (*sizes, table.taps.shape[1], table.ways, name, kernel))))
        return "ROW_OUTPUTS > 1 ? NEW(polyphase){{{}}} : NEW(polyphase){{{}}}".format(*forms)

    def _correct_start(self, weights: np.ndarray, shapes: np.ndarray, lost_bits: int) -> None:
        """Writes the correction of a clip's start. In fixed point, the filters divide by two to `lost_bits`."""
        self.macros |= {"START_INPUTS": len(weights), "START_SUMS": len(shapes), "START_OUTPUTS": shapes.shape[1]}
        self._fields.append("int inputs_seen, outputs_seen;")
        self._array("sums", len(shapes))
        first = self._table("start_weights", weights, 34 - lost_bits, "From a clip's first inputs to a few sums.")
        second = self._table("start_shapes", shapes, 30, "From those sums to what its first outputs lack.")
        self._lines.insert(0, f"gather_start(input->sums, &input->inputs_seen, to, count, {first});")
        self._lines.append(f"correct_start(input->sums, &input->outputs_seen, input->output, made, {second});")

    def _array(self, name: str, size: int, for_each_lane: int = 0) -> None:
        total = f"{size} + {for_each_lane}{self._lanes}" if self._lanes and for_each_lane else size + for_each_lane
        self._fields.append(f"{self._word} {name}[{total}];")
        self.words += size + for_each_lane

    def _table(self, name: str, values: np.ndarray, bits: int, about: str) -> str:
        """Adds a table, which in fixed point has `bits` fraction bits, and returns its name."""
        if not self._is_fixed_point:
            return self._code.table("float", name, map(float_literal, values.ravel()), about)
        codes = np.rint(np.ldexp(values, bits)).astype(np.int64).ravel()
        assert abs(codes).max() < 2**31
        return self._code.table("int32_t", name, codes, f"{about} They are in steps of 2^-{bits}.")
