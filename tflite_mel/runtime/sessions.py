"""One way to call a model, whatever runs it."""

import importlib
import importlib.util
from collections.abc import Sequence
from types import ModuleType
from typing import Literal, Protocol, get_args

import numpy as np

from tflite_mel.errors import MelError, require, suggest, warn
from tflite_mel.runtime import flatbuffer
from tflite_mel.runtime.model import Model

Runtime = Literal["litert", "tflite-runtime", "micro", "gpu", "c"]
AMPLE_ARENA = 256 << 20
_PACKAGES = {"litert": "ai_edge_litert", "tflite-runtime": "tflite_runtime"}


class Session(Protocol):
    """A loaded model."""

    def run(self, inputs: Sequence[np.ndarray]) -> list[np.ndarray]:
        """Takes and gives tensors in the file's order and types."""


def open_session(
    content: bytes, runtime: Runtime | None = None, threads: int = 1, *, arena_bytes: int = AMPLE_ARENA
) -> Session:
    """Loads a model in this process. `arena_bytes` is for TFLite Micro."""
    runtime = runtime or default_runtime()
    if runtime not in get_args(Runtime):
        raise MelError(f"There is no runtime '{runtime}'. {suggest(runtime, get_args(Runtime))}")
    if not isinstance(threads, int) or not 1 <= threads <= 256:
        raise MelError(f"threads must be a whole number from 1 to 256, not {threads!r}.")
    if runtime == "c":
        from tflite_mel.runtime.compiled import CompiledSession

        if threads > 1:
            warn(f"The c runtime uses one thread, not {threads}.")
        return CompiledSession(Model(content))
    try:
        if runtime == "micro":
            return MicroSession(content, arena_bytes)
        if runtime == "gpu":
            return GpuSession(content)
        return InterpreterSession(content, _interpreter_module(runtime), threads)
    except (RuntimeError, ValueError, MemoryError) as error:
        raise MelError(f"{runtime} cannot load this model: {' '.join(str(error).split())}") from None


def default_runtime() -> Runtime:
    """LiteRT, unless only tflite-runtime is installed."""
    has = {runtime: importlib.util.find_spec(package) is not None for runtime, package in _PACKAGES.items()}
    return "tflite-runtime" if has["tflite-runtime"] and not has["litert"] else "litert"


def _interpreter_module(runtime: Runtime) -> ModuleType:
    package = _PACKAGES[runtime].replace("_", "-")
    if runtime == "tflite-runtime" and int(np.__version__.split(".")[0]) > 1:
        raise MelError(
            'tflite-runtime needs NumPy 1. Run: pip install tflite-runtime "numpy<2". '
            "verify can use it from another environment, with --python."
        )
    try:
        return importlib.import_module(f"{_PACKAGES[runtime]}.interpreter")
    except ImportError:
        raise MelError(f"Running a model needs an interpreter. Run: pip install {package}") from None


class InterpreterSession:
    """LiteRT or tflite-runtime, which have the same interface."""

    def __init__(self, content: bytes, module: ModuleType, threads: int) -> None:
        self._interpreter = module.Interpreter(model_content=content, num_threads=threads)
        self._interpreter.allocate_tensors()
        details = self._interpreter.get_input_details()
        self._inputs = [detail["index"] for detail in details]
        self._outputs = [detail["index"] for detail in self._interpreter.get_output_details()]
        self._shape: tuple[int, ...] = tuple(details[0]["shape"])

    def run(self, inputs: Sequence[np.ndarray]) -> list[np.ndarray]:
        interpreter = self._interpreter
        try:
            if inputs[0].shape != self._shape:
                self._shape = ()  # Stays unknown if the resize fails.
                interpreter.resize_tensor_input(self._inputs[0], inputs[0].shape)
                interpreter.allocate_tensors()
                self._shape = inputs[0].shape
            for index, tensor in zip(self._inputs, inputs, strict=True):
                interpreter.set_tensor(index, tensor)
            interpreter.invoke()
            return [interpreter.get_tensor(index) for index in self._outputs]
        except (RuntimeError, ValueError) as error:
            raise MelError(f"The interpreter failed on this model: {' '.join(str(error).split())}") from None


class MicroSession:
    """TFLite Micro's reference kernels, built for this computer."""

    def __init__(self, content: bytes, arena_bytes: int = AMPLE_ARENA) -> None:
        module = require("tflite_micro.python.tflite_micro.runtime", extra="micro", purpose="Running on TFLite Micro")
        self._interpreter = module.Interpreter.from_bytes(content, arena_size=arena_bytes)
        self._outputs = flatbuffer.inputs_and_outputs(content)[1]

    def run(self, inputs: Sequence[np.ndarray]) -> list[np.ndarray]:
        try:
            for index, tensor in enumerate(inputs):
                self._interpreter.set_input(np.ascontiguousarray(tensor), index)
            self._interpreter.invoke()
        except (RuntimeError, ValueError) as error:
            raise MelError(f"TFLite Micro failed on this model: {error}") from None
        return [self._interpreter.get_output(index) for index in range(len(self._outputs))]


class GpuSession:
    """LiteRT's GPU accelerator, with no op left to the CPU."""

    def __init__(self, content: bytes) -> None:
        _interpreter_module("litert")
        from ai_edge_litert.compiled_model import CompiledModel
        from ai_edge_litert.hardware_accelerator import HardwareAccelerator
        from ai_edge_litert.options import GpuOptions, Options

        # In half precision a power spectrum overflows, and a floor of 1e-10 becomes zero.
        gpu = GpuOptions(enforce_f32=True)
        options = Options(hardware_accelerators=HardwareAccelerator.GPU, gpu_options=gpu)
        try:
            self._model = CompiledModel.from_buffer(content, options=options)
        except RuntimeError as error:
            if "not accelerated" in str(error):
                raise
            raise MelError("LiteRT could not start a GPU. On Linux it needs a Vulkan driver.") from None
        if not self._model.is_fully_accelerated():
            raise RuntimeError("some of its ops would fall back to the CPU")
        self._inputs, self._results = self._model.create_input_buffers(0), self._model.create_output_buffers(0)
        self._outputs = flatbuffer.inputs_and_outputs(content)[1]

    def run(self, inputs: Sequence[np.ndarray]) -> list[np.ndarray]:
        for buffer, tensor in zip(self._inputs, inputs, strict=True):
            buffer.write(np.ascontiguousarray(tensor))
        self._model.run_by_index(0, self._inputs, self._results)
        return [
            np.array(buffer.read(int(np.prod(info.shape)), np.dtype(info.dtype).type)).reshape(info.shape)
            for buffer, info in zip(self._results, self._outputs, strict=True)
        ]
