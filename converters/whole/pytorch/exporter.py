"""Has litert-torch write a network as a float32 .tflite."""

import io
import logging
import os
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path
from types import ModuleType

import torch
from ai_edge_litert import schema_py_generated as schema

from tflite_mel.errors import MelError, require
from tflite_mel.importers.functions.calling import raised
from tflite_mel.importers.functions.refusals import at

from ...tflite import operators, serializer
from .gaps import fill_gaps
from .moves import shorten_moves
from .network import CallFailed, Network


def litert_torch() -> ModuleType:
    """Imports litert-torch, or raises the command that installs it."""
    with _quietly():
        return require("litert_torch", extra="litert-torch", purpose="Converting a PyTorch module with its network")


def exported(network: Network, module: torch.nn.Module) -> bytes:
    """Returns the network's .tflite. `module` is the user's own, by which an error names the layer."""
    convert = litert_torch().convert
    shapes = [(1, *network.sizes), *(shape for each in network.gaps for shape in each.result_shapes)]
    try:
        with _quietly(), torch.no_grad():
            content = convert(network, tuple(map(torch.zeros, shapes))).model_content()
    except Exception as error:
        raise MelError(_explained(error, network, module)) from None
    model = serializer.unpack(content)
    graph, [signature] = model.subgraphs[0], model.signatureDefs
    graph.inputs, graph.outputs = _in_order(signature.inputs), _in_order(signature.outputs)
    fill_gaps(model, network.gaps)
    shorten_moves(model)
    operators.remove_unused(model)
    names = ["scores", *(f"output_{number}" for number in range(1, len(graph.outputs)))]
    for index, name in zip(graph.outputs, names, strict=True):
        graph.tensors[index].name = name
    serializer.set_signature(model, ["features"], names)
    return serializer.serialize(model)


def _in_order(tensors: Sequence[schema.TensorMapT]) -> list[int]:
    """Returns a signature's tensors by the numbers that end their names. The graph may list them in another order."""
    return [each.tensorIndex for each in sorted(tensors, key=lambda each: int(each.name.rpartition(b"_")[2]))]


def _explained(error: Exception, network: Network, module: torch.nn.Module) -> str:
    """Returns the message for a failed export, with the layer if the error names its call or its op."""
    if isinstance(error, CallFailed):
        calls, error = list(error.args), error.__cause__  # type: ignore[assignment]
    else:
        ops = re.findall(r"aten\.(\w+)", str(error))
        calls = [call for op in ops for call in network.calls if call.place.name == op.strip("_")]
    what = f"{calls[0].place.name} in {calls[0].place.layer_in(module)}" if calls else "the network"
    fix = "Write that part with other layers, whose shapes do not depend on the audio's values."
    return at(calls[0].place.line if calls else None, f"litert-torch cannot export {what}. It {raised(error)}", fix)


@contextmanager
def _quietly() -> Iterator[None]:
    """Drops what litert-torch prints, logs and warns, also from native code."""
    with (
        ExitStack() as stack,
        redirect_stdout(io.StringIO()),
        redirect_stderr(io.StringIO()),
        warnings.catch_warnings(),
    ):
        warnings.simplefilter("ignore")
        stack.callback(logging.disable, logging.root.manager.disable)
        logging.disable()
        nowhere, terminal = stack.enter_context(Path(os.devnull).open("wb")), os.dup(2)
        stack.callback(os.close, terminal)
        stack.callback(os.dup2, terminal, 2)
        os.dup2(nowhere.fileno(), 2)
        yield
