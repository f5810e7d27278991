import numpy as np
import pytest

from tests.passes.graphs import CLIP, SEEDS, random_graph, run
from tflite_mel import MelError, Spec, preset
from tflite_mel.converters import convert
from tflite_mel.ir.input_format import InputFormat
from tflite_mel.passes import folded, streamed, with_input


def features_in_calls(graph, whole, audio, chunk):
    """Does the caller's part, as docs/streaming.md gives it."""
    layout, steps, state = graph.state.layout, whole.timing.steps, np.zeros(graph.state.sizes["float32"])
    mono, mode = audio.reshape(len(audio), -1).mean(1), steps.pad_mode.replace("zeros", "constant")
    before_first = (mono[1] - 2 * mono[0]) / layout.preemphasis if layout.extrapolates else 0
    state[layout.history : layout.history + layout.extrapolates] = before_first
    fed = list(mono)
    if layout.history:
        before, after = max(0, steps.before), max(0, steps.after)
        emphasised = np.pad(mono - layout.preemphasis * np.append(before_first, mono[:-1]), (before, after), mode)
        state[layout.history - before : layout.history] = emphasised[:before]
        for value in emphasised[before + len(mono) :]:
            fed.append(value + layout.preemphasis * fed[-1])
    end = np.pad(fed[len(mono) :], (0, 100 * chunk))
    audio = np.concatenate([audio, np.multiply.outer(end, np.ones(audio.shape[1:]))])
    rows, wanted = [], layout.warm_up_frames + steps.count(len(mono))
    for stop in range(chunk, (wanted + chunk // steps.hop) * steps.hop, chunk):
        if layout.overrun_index is not None:
            state[layout.overrun_index] = max(0, stop - len(mono))
        values = run(graph, audio[stop - chunk : stop], state)
        rows.append(values[graph.output.node])
        state = np.concatenate([values[part].ravel() for part in graph.state.parts])
    return np.concatenate(rows)[layout.warm_up_frames : wanted]


@pytest.mark.parametrize("seed", SEEDS)
def test_calls_give_the_features_of_the_whole_clip(seed):
    whole, channels = random_graph(seed, streams=True), 1 + (seed % 4 == 0)
    graph = folded(with_input(whole, InputFormat(16000, channels, 16000)))
    chunk, audio = whole.timing.steps.hop * (1 + seed % 3), np.stack([CLIP, CLIP[::-1]][:channels], 1).squeeze()
    expected = run(whole, audio.reshape(len(audio), -1).mean(1))[whole.output.node]
    with np.errstate(all="ignore"):
        got = features_in_calls(streamed(graph, chunk), whole, audio, chunk)
    np.testing.assert_allclose(got, expected, rtol=1e-7, atol=1e-9 * abs(expected).max(), equal_nan=False)


def test_an_op_that_needs_the_whole_clip_is_refused_by_its_stage():
    with pytest.raises(MelError, match="no streaming form of per_clip"):
        streamed(folded(preset("nemo").graph), 160)


@pytest.mark.parametrize("first", [{"decimate": {"factor": 2}}, {"scale": {"factor": 2}}])
def test_a_stream_with_nothing_to_remember(first):
    spec = Spec(sample_rate=16000, stages=[first, {"frames": {"length": 200, "hop": 200}}, {"fourier": {"n_fft": 256}}])
    assert convert(spec, stream=400).report.passed
