"""Builds the exported C++ against a stand-in for TFLite Micro, which hands each call to an interpreter here."""

import ctypes
import re
import subprocess
from pathlib import Path

import numpy as np

from tests.c.machines import STRICT_CPP, write_files
from tflite_mel.runtime import flatbuffer
from tflite_mel.runtime.sessions import open_session

_RESOLVER = "struct mel_resolver_t {};\ninline bool mel_add_ops(mel_resolver_t&) { return true; }\n"
_INVOKE = ctypes.CFUNCTYPE(None, *[ctypes.POINTER(ctypes.c_void_p)] * 2)


class Glue:
    """`program` is more C++ to build in. While `constant` is set, the model gives that as its first output."""

    def __init__(self, folder, files, program="", compiler="g++"):
        write_files(folder, {**files, "mel_ops.h": _RESOLVER, "own.cc": program})
        example = "mel_classifier_example.cc" if "mel.c" in files else "mel_example.cc"
        sources = ["own.cc", example, "mel_model.c", *["mel.c"] * ("mel.c" in files)]
        flags = [*STRICT_CPP.split(), "-shared", "-fPIC", "-isystem", Path(__file__).with_name("fake_micro")]
        command = [compiler, *flags, "-std=c++17", "-Dmain=example", *sources, "-o", "glue.so"]
        subprocess.run(command, cwd=folder, check=True)

        content = bytes.fromhex("".join(re.findall(r"0x(..),", files["mel_model.c"])))
        self._session, (self._inputs, outputs) = open_session(content), flatbuffer.inputs_and_outputs(content)
        self.constant, self.scores, self._callback = None, [], _INVOKE(self._invoke)
        self.library = ctypes.CDLL(str(Path(folder, "glue.so")))
        ctypes.c_void_p.in_dll(self.library, "invoke").value = ctypes.cast(self._callback, ctypes.c_void_p).value
        if len(self._inputs) > 1:
            ctypes.c_size_t.in_dll(self.library, "output_count").value = len(outputs)

    def example(self):
        return self.library._Z7examplev()

    def _invoke(self, inputs, outputs):
        given = [np.empty(info.shape, info.dtype) for info in self._inputs]
        for array, address in zip(given, inputs[: len(given)], strict=True):
            ctypes.memmove(array.ctypes.data, address, array.nbytes)
        results = self._session.run(given)
        self.scores.append(results[0].copy())
        if self.constant is not None:
            results[0][:] = self.constant
        for address, result in zip(outputs[: len(results)], results, strict=True):
            ctypes.memmove(address, result.ctypes.data, result.nbytes)
