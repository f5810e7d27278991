"""`convert` on a PyTorch module with its network. test_frameworks.py runs this where PyTorch is installed."""

import copy
import os
import runpy
import sys
import tarfile
from pathlib import Path

import numpy as np
import pytest
import soundfile
import torch
import torch.nn.functional as F
import torchaudio.transforms as T
from torch import nn
from typer.testing import CliRunner

from tests.frameworks import torch_models as models
from tests.frameworks.torch_models import RATE, Around, mel, trained
from tests.support import assert_same_in_range, recordings
from tflite_mel import Extractor, MelError, load_audio
from tflite_mel.cli import app
from tflite_mel.converters import convert, export_standalone
from tflite_mel.converters.tflite import operators, serializer
from tflite_mel.converters.whole.pytorch import split_module
from tflite_mel.runtime.sessions import open_session

pytestmark = pytest.mark.filterwarnings("ignore")
LOG_MEL = "frames window fourier mel log"
#: For each module: the axes of its audio, the --seconds that it needs, and the stages of its front end.
MODULES = {
    models.sequential_cnn: (3, None, f"{LOG_MEL} standard"),
    models.FunctionalRecurrent: (2, 0.5, "frames window fourier log1p per_clip"),
    models.Transformer: (2, 0.5, "waveform frames window fourier mel db mfcc branches branches branches"),
    models.own_layer: (2, 1, LOG_MEL),
    models.KaldiStatistics: (1, None, f"waveform {LOG_MEL} summary scale"),
    models.FrozenDft: (2, 1, LOG_MEL),
    models.through_librosa: (2, 1, "frames window fourier mel db standard"),
}


def cli(command):
    result = CliRunner().invoke(app, command, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


def outputs_of(module, clip, axes=2):
    with torch.no_grad():
        result = copy.deepcopy(module).eval()(torch.tensor(clip).view(*[1] * (axes - 1), -1))
    return [x.numpy().ravel() for x in (result.values() if isinstance(result, dict) else [result])]


@pytest.mark.parametrize("make", MODULES)
def test_it_gives_the_modules_own_scores_and_leaves_the_module_as_it_was(make, capfd):
    module, (axes, seconds, stages) = trained(make), MODULES[make]
    state = copy.deepcopy(module.state_dict())
    model = convert(module, sample_rate=None if make is models.own_layer else RATE, seconds=seconds)
    # LiteRT itself prints one line for a process's first model.
    assert [line for line in "".join(capfd.readouterr()).splitlines() if "XNNPACK" not in line] == []
    assert all(layer.training and not layer._forward_hooks for layer in module.modules())
    assert all(torch.equal(state[name], x) for name, x in module.state_dict().items())
    assert " ".join(stage.name for stage in model.spec.stages) == stages

    session = open_session(model.content)
    for number, recording in enumerate(list(recordings(RATE).values())[:3]):
        clip = np.resize(recording[RATE // 2 :], model.options.samples or 5000 + 3001 * number)
        for got, expected in zip(session.run([clip[None]]), outputs_of(module, clip, axes), strict=True):
            np.testing.assert_allclose(got.ravel(), expected, atol=1e-4)
    if make in (models.FunctionalRecurrent, models.Transformer):
        assert export_standalone(model, "mel").report.passed


def test_a_stream_computes_only_what_is_new_and_has_the_modules_scores(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("labels.txt").write_text("yes\nno\nsilence\n")
    Path("model.py").write_text("from tests.frameworks.torch_models import *\nnet = trained(TemporalCnn)")
    flags = "--sample-rate 8000 --seconds 1 --labels labels.txt --stream 1024"
    printed = cli(f"convert model.py:net {flags} -o live.tflite")
    assert "the rest keep a window: MEAN works along time" in printed

    extractor, module = Extractor("live.tflite"), trained(models.TemporalCnn)
    assert extractor.labels == ["yes", "no", "silence"]
    audio = np.resize(recordings(RATE)["speech-1"], 3 * RATE)
    assert_same_in_range(extractor.stream().push(audio)[0], outputs_of(module, audio[:RATE])[0])


def test_handwritten_attention_converts_and_minus_infinity_is_quantized():
    class Masked(nn.Module):
        def __init__(self):
            super().__init__()
            self.start = nn.Sequential(mel(), T.AmplitudeToDB(), nn.Conv1d(16, 8, 2), nn.MaxPool1d(3, 2, 1))
            self.out = nn.Linear(8, 3)

        def forward(self, audio):
            x = self.start(audio).transpose(1, 2) / 30
            mask = nn.Transformer.generate_square_subsequent_mask(x.shape[1])
            return self.out(((x @ x.transpose(1, 2) + mask).softmax(-1) @ x).mean(1))

    module, clips = trained(Masked), np.resize(recordings(RATE)["speech-1"], (4, RATE))
    model = convert(module, sample_rate=RATE, seconds=1, representative_dataset=list(clips))
    expected = np.array([outputs_of(module, clip)[0] for clip in clips])
    assert abs(Extractor(model).batch(clips) - expected).max() < 0.03 * np.ptp(expected)
    written = serializer.unpack(model.content)
    [graph] = written.subgraphs
    [pool] = (op for op in graph.operators if operators.op_name(written, op) == "MAX_POOL_2D")
    assert operators.type_name(graph.tensors[pool.outputs[0]]) == "int8"
    assert export_standalone(model, "mel").report.passed


def test_transposes_between_convolutions_are_dropped():
    layers = [nn.Conv1d(16, 4, 3), nn.ReLU(), nn.Conv1d(4, 4, 3), nn.ReLU(), nn.Conv1d(4, 1, 61 - 2)]
    network = serializer.unpack(split_module(nn.Sequential(mel(), *layers), RATE, RATE).network)
    names = [operators.op_name(network, op) for op in network.subgraphs[0].operators]
    assert [name for name in names if name != "RESHAPE"] == ["CONV_2D"] * 3


@pytest.mark.parametrize("last", [nn.Identity(), nn.BatchNorm1d(16), nn.Conv1d(1, 1, 1), nn.Linear(16, 4)])
def test_a_module_that_is_only_a_front_end_is_left_to_the_tracer(last):
    class Features(nn.Module):
        def __init__(self):
            super().__init__()
            self.mel, self.last = mel(), last

        def forward(self, audio):
            if isinstance(last, nn.Conv1d):
                return self.mel(self.last(audio[:, None])[:, 0])
            x = self.mel(audio).log1p()
            return self.last(x.transpose(1, 2) if isinstance(last, nn.Linear) else x)

    assert split_module(Features(), RATE, None) is None


def log_mel(self, audio):
    return self.mel(audio).log1p()


def gammas(self, audio):
    spectrum = torch.stft(audio, 14, return_complex=True)
    return torch.cat([spectrum.abs(), spectrum.abs().lgamma()], 1)


def by_loudness(self, audio):
    x = log_mel(self, audio)
    return x if x.mean() > 1 else x * 2


def unless_unsure(scores):
    return scores if scores.max() > 0.5 else scores * 0


def with_the_peak(self, audio):
    self.peak = audio.abs().max().detach().numpy()
    return log_mel(self, audio)


class TwoSpectrograms(nn.Module):
    def __init__(self):
        super().__init__()
        self.fine, self.coarse, self.first, self.second = mel(), mel(hop=200), nn.Conv1d(16, 3, 1), nn.Conv1d(16, 3, 1)

    def forward(self, audio):
        return self.first(self.fine(audio)).mean(2) + self.second(self.coarse(audio)).mean(2)


def after(*front):
    return nn.Sequential(*front, nn.Conv1d(16, 4, 3), nn.ReLU(), *models.pooled_head(4))


@pytest.mark.parametrize(
    ("make", "seconds", "message"),
    [
        (lambda: after(nn.Conv1d(1, 16, 80, 16)), 1, r"no front end inside.* the layer '0' \(Conv1d\).*litert-torch"),
        (after, 1, r"the layer '0' \(Conv1d\) raised.*If it takes features and not audio"),
        (lambda: Around(gammas), 1, r"(?s)in Around.forward.*lgamma"),
        (lambda: after(mel(), T.TimeMasking(30)), 1, r"the layer '1' \(TimeMasking\) draws random.*self.training"),
        (lambda: Around(log_mel, F.dropout), 1, r"(?s)torch_models.py:\d+: .*Around.forward draws random"),
        (lambda: after(mel()), None, "any number of frames.*--seconds"),
        (models.sequential_cnn, 2, r"On 2 s .* the layer '9' \(Linear\) raised.*Check --seconds"),
        (lambda: Around(by_loudness), 1, r"(?s)Python reads values.*x.mean\(\) > 1.*torch.where"),
        (lambda: Around(log_mel, unless_unsure), 1, r"(?s)Python reads values.*scores.max\(\) > 0.5"),
        (TwoSpectrograms, 1, r"(?s)the layer 'first' \(Conv1d\) takes several.*torch.cat"),
        (lambda: Around(log_mel, torch.special.bessel_j0), 1, "cannot export special_bessel_j0 in Around.forward"),
        (lambda: after(mel(), torch.jit.script(nn.ReLU())), 1, "The layer '1' is TorchScript"),
        (lambda: after(mel()).double(), 1, r"float64 weights.*\.float\(\)"),
    ],
)
def test_what_cannot_be_converted(make, seconds, message):
    with pytest.raises(MelError, match=message):
        convert(trained(make), sample_rate=RATE, seconds=seconds)


def test_a_number_that_was_read_from_the_audio_is_not_kept_as_a_constant():
    module = Around(with_the_peak, lambda scores: scores * float(module.peak))
    with pytest.raises(MelError, match=r"From the layer 'net.0' \(Conv1d\) on, the module uses more than its features"):
        convert(module, sample_rate=RATE, seconds=1)


def test_the_rate_and_the_extra_are_asked_for(monkeypatch):
    with pytest.raises(MelError, match="--sample-rate"):
        convert(after(mel()), seconds=1)
    with pytest.raises(MelError, match="FrontEnd takes audio at 8000 Hz"):
        convert(models.own_layer(), sample_rate=16000, seconds=1)
    monkeypatch.setitem(sys.modules, "litert_torch", None)
    with pytest.raises(MelError, match=r'pip install "\.\[litert-torch\]"'):
        convert(after(mel()), sample_rate=RATE, seconds=1)


DIGITS = """
import torch, torchaudio
from torch import nn
from typer.testing import CliRunner

class Digits(nn.Module):
    def __init__(self):
        super().__init__()
        self.front = nn.Sequential(
            torchaudio.transforms.MelSpectrogram(8000, n_fft=256, hop_length=128, n_mels=32),
            torchaudio.transforms.AmplitudeToDB(top_db=80),
        )
        layers = [nn.BatchNorm2d(1)]
        for inputs, outputs in ((1, 8), (8, 16), (16, 32)):
            layers += [nn.Conv2d(inputs, outputs, 3, padding=1), nn.BatchNorm2d(outputs), nn.ReLU(), nn.MaxPool2d(2)]
        self.net = nn.Sequential(*layers, nn.Flatten(), nn.Dropout(0.2), nn.Linear(32 * 4 * 7, 10))

    def forward(self, audio):
        return self.net(self.front(audio.unsqueeze(1)))
"""


def test_a_digit_classifier_becomes_one_file_by_one_command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with tarfile.open(os.environ["TFLITE_MEL_SPOKEN_DIGITS"]) as archive:
        archive.extractall("clips", filter="data")
    paths = sorted(tmp_path.rglob("*.wav"))
    audio = torch.tensor(np.stack([np.pad(load_audio(path, RATE), (0, RATE))[:RATE] for path in paths]))
    digits, takes = torch.tensor([[int(path.name[0]), int(path.stem.split("_")[-1])] for path in paths]).T

    Path("model.py").write_text(DIGITS)
    torch.manual_seed(0)
    module, [train] = runpy.run_path("model.py")["Digits"](), torch.where(takes >= 5)
    optimizer, features = torch.optim.Adam(module.parameters(), 0.002), module.front(audio[:, None])
    for _ in range(4):
        for batch in train[torch.randperm(len(train))].split(32):
            optimizer.zero_grad()
            F.cross_entropy(module.net(features[batch]), digits[batch]).backward()
            optimizer.step()
    torch.save(module.state_dict(), "weights.pt")
    Path("model.py").write_text(f"{DIGITS}\nmodel = Digits()\nmodel.load_state_dict(torch.load('weights.pt'))")
    Path("calibration").mkdir()
    for number in train[::18]:
        soundfile.write(f"calibration/{number}.wav", audio[number], RATE)

    cli("convert model.py:model --sample-rate 8000 -o float.tflite")
    cli("convert model.py:model --sample-rate 8000 --calibration calibration -o int8.tflite")
    test, truth = audio[takes < 5], digits[takes < 5].numpy()
    original = module.eval()(test).argmax(1).numpy()
    in_float, in_int8 = (Extractor(f"{name}.tflite").batch(test.numpy()).argmax(1) for name in ("float", "int8"))
    assert len(test) == 300
    assert np.mean(original == truth) >= 0.9
    assert np.array_equal(in_float, original)
    assert np.mean(in_int8 == truth) == pytest.approx(np.mean(original == truth), abs=0.01 + 1e-9)
    assert Extractor("int8.tflite").model.outputs[0].dtype == "int8"
