"""The check that a new model must pass before `convert` gives it."""

from tflite_mel.errors import MelError, warn
from tflite_mel.runtime.model import Model
from tflite_mel.runtime.sessions import Runtime
from tflite_mel.runtime.support import check_runs_on

from ..calibration.sampling import Calibration
from ..verification.clips import Clip, as_input, clips_for
from ..verification.half_precision import with_float16
from ..verification.references import NUMPY
from ..verification.report import Report
from ..verification.simulated_gpu import SimulatedGpu
from ..verification.verify import Check, check_results
from .microfrontend import check_range


def accuracy_check(model: Model, calibration: Calibration | None) -> Report:
    """Checks the built-in signals, as `verify` does by default, and also every clip of the calibration audio."""
    target = None if model.options.target == "cpu" else model.options.target
    check_runs_on(model, target)
    if model.results:
        return _check_of_results(model, target)
    clips = list(clips_for(model, None))
    if calibration:
        # Lossy recordings often peak a little over full scale, which a device's PCM never does.
        audio = {name: model.inputs[0].within_range(as_input(clip, model)) for name, clip in calibration.clips.items()}
        clips += [Clip(name, clip, calibration.recordings[name]) for name, clip in audio.items()]
    report = Check(model).on_clips(NUMPY, clips)
    if report.passed and target:
        try:
            report = Check(model, target).on_clips(NUMPY, clips)
        except MelError as error:
            _warn_of_no_target(target, error)
            if target == "gpu":
                report = with_float16(report, model, NUMPY, clips, SimulatedGpu, "a simulated GPU")
    if report.passed:
        check_range(model, report)
    return report


def _check_of_results(model: Model, target: Runtime | None) -> Report:
    report = check_results(model, NUMPY)
    if report.passed and target:
        try:
            return check_results(model, NUMPY, runtime=target)
        except MelError as error:
            _warn_of_no_target(target, error)
    return report


def _warn_of_no_target(target: Runtime, error: MelError) -> None:
    warn(f"The model was checked on the CPU only. On the target, run verify --runtime {target}. {error}")
