"""One way to call a model, whatever runs it."""

import importlib
import importlib.util
from collections.abc import Sequence
from types import ModuleType
from typing import Literal, Protocol, get_args

import numpy as np

from tflite_mel.errors import MelError, require, suggest
from tflite_mel.runtime import flatbuffer, onnx_file

Runtime = Literal["litert", "tflite-runtime", "micro", "gpu", "c", "onnxruntime"]
AMPLE_ARENA = 256 << 20
_PACKAGES = {"litert": "ai_edge_litert", "tflite-runtime": "tflite_runtime"}


class Session(Protocol):
    """A loaded model."""

    def run(self, inputs: Sequence[np.ndarray]) -> list[np.ndarray]:
        """Takes and gives tensors in the file's order and types."""


def open_session(
    content: bytes,
    runtime: Runtime | None = None,
    threads: int = 1,
    *,
    arena_bytes: int = AMPLE_ARENA,
    waits_for_shapes: bool = False,
    shows_shapes: bool = False,
    in_float16: bool = False,
    on_reference_kernels: bool = False,
    clears_ops: bool = False,
) -> Session:
    """Loads a model in this process. `arena_bytes` is for TFLite Micro, and `in_float16` for a GPU.

    With `waits_for_shapes`, an interpreter allocates at the first call, since stored shapes need not be valid.
    With `shows_shapes`, a call gives all the tensors' shapes end to end, then their ranks, and then the outputs.
    With `on_reference_kernels`, an interpreter uses the plain kernels that define each op's rounding.
    With `clears_ops`, each call starts with no state inside its ops, such as a fused LSTM.
    """
    runtime = checked_runtime(runtime, threads, content)
    assert runtime != "c"
    if runtime == "onnxruntime":
        return onnx_file.OnnxSession(content, threads)
    try:
        if runtime == "micro":
            return MicroSession(content, arena_bytes)
        if runtime == "gpu":
            return GpuSession(content, in_float16=in_float16)
        module = _interpreter_module(runtime)
        if shows_shapes:
            return _ShowingSession(content, module)
        kernels = module.OpResolverType.BUILTIN_REF if on_reference_kernels else module.OpResolverType.AUTO
        return (_ClearingSession if clears_ops else InterpreterSession)(
            content, module, threads, allocates=not waits_for_shapes, experimental_op_resolver_type=kernels
        )
    except (RuntimeError, ValueError, MemoryError) as error:
        raise MelError(f"{runtime} cannot load this model: {' '.join(str(error).split())}") from None


def checked_runtime(runtime: Runtime | None, threads: int, content: bytes = b"") -> Runtime:
    """Returns the runtime, or the default one for the model in `content`. It raises if a setting is wrong."""
    runtime = runtime or default_runtime(content)
    if runtime not in get_args(Runtime):
        raise MelError(f"There is no runtime '{runtime}'. {suggest(runtime, get_args(Runtime))}")
    if onnx_file.is_onnx(content) and runtime != "onnxruntime":
        raise MelError(f"An ONNX model runs on onnxruntime, and not on {runtime}. Leave out --runtime.")
    if runtime == "onnxruntime" and not onnx_file.is_onnx(content):
        raise MelError("onnxruntime runs only an ONNX model. Convert with -o FILE.onnx, or leave out --runtime.")
    if not isinstance(threads, int) or not 1 <= threads <= 256:
        raise MelError(f"threads must be a whole number from 1 to 256, not {threads!r}.")
    return runtime


def default_runtime(content: bytes = b"") -> Runtime:
    """Returns "litert", unless `content` is an ONNX model or only tflite-runtime is installed."""
    if onnx_file.is_onnx(content):
        return "onnxruntime"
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
    """Runs a model on LiteRT or tflite-runtime, which have the same interface."""

    def __init__(
        self, content: bytes, module: ModuleType, threads: int, *, allocates: bool = True, **options: object
    ) -> None:
        self._interpreter = module.Interpreter(model_content=content, num_threads=threads, **options)
        if allocates:
            self._interpreter.allocate_tensors()
        details = self._interpreter.get_input_details()
        self._inputs = [detail["index"] for detail in details]
        self._outputs = [detail["index"] for detail in self._interpreter.get_output_details()]
        self._shapes = [tuple(detail["shape"].tolist()) for detail in details] if allocates else None

    def run(self, inputs: Sequence[np.ndarray]) -> list[np.ndarray]:
        interpreter = self._interpreter
        try:
            if (shapes := [tensor.shape for tensor in inputs]) != self._shapes:
                self._shapes = None  # Stays unknown if the resize fails.
                for index, shape in zip(self._inputs, shapes, strict=True):
                    interpreter.resize_tensor_input(index, np.array(shape, np.int32))
                interpreter.allocate_tensors()
                self._shapes = shapes
            for index, tensor in zip(self._inputs, inputs, strict=True):
                interpreter.set_tensor(index, tensor)
            interpreter.invoke()
            return [interpreter.get_tensor(index) for index in self._outputs]
        except (RuntimeError, ValueError) as error:
            raise MelError(f"The interpreter failed on this model: {' '.join(str(error).split())}") from None


class _ClearingSession(InterpreterSession):
    def run(self, inputs: Sequence[np.ndarray]) -> list[np.ndarray]:
        self._interpreter.reset_all_variables()
        return super().run(inputs)


class _ShowingSession(InterpreterSession):
    def __init__(self, content: bytes, module: ModuleType) -> None:
        # A delegate keeps its own tensors' shapes to itself.
        kernels = module.OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
        super().__init__(content, module, 1, allocates=False, experimental_op_resolver_type=kernels)

    def run(self, inputs: Sequence[np.ndarray]) -> list[np.ndarray]:
        outputs = super().run(inputs)
        known = {each["index"]: each["shape"].tolist() for each in self._interpreter.get_tensor_details()}
        shapes = [known.get(index, []) for index in range(max(known) + 1)]
        return [np.concatenate(shapes).astype(int), np.array([len(shape) for shape in shapes]), *outputs]


class MicroSession:
    """Runs a model on TFLite Micro's reference kernels, built for this computer."""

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
    """Runs a model on LiteRT's GPU accelerator, with no op left to the CPU.

    Only a model that was made for the GPU is right `in_float16`.
    """

    def __init__(self, content: bytes, *, in_float16: bool = False) -> None:
        _interpreter_module("litert")
        from ai_edge_litert.compiled_model import CompiledModel
        from ai_edge_litert.hardware_accelerator import HardwareAccelerator
        from ai_edge_litert.options import GpuOptions, Options

        gpu = GpuOptions(enforce_f32=not in_float16)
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
