"""What is recorded of each preset's models, so that later ones can be held to it."""

import json

from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter

from tests.support import DATA

BASELINES = json.loads((DATA / "released/presets.json").read_text())
# convert's options. A preset that refuses some has no baseline for them.
MODES = {
    "any length": {},
    "one second": {"seconds": 1},
    "micro": {"seconds": 1, "target": "micro"},
    "float16": {"precision": "float16"},
    "int16x8": {"seconds": 1, "precision": "int16x8"},
    "stream": {"stream": "hop"},
    "int16x8 stream": {"stream": "hop", "precision": "int16x8"},
}
# These modes are tuned for microcontrollers, which takes more ops. They are held to the instructions of commit
# 4aef12b's models instead, and to these multiples of the released bytes and arena.
TUNED = {
    "micro": {"bytes": 1.01, "arena": 1.05},
    "int16x8": {"bytes": 1.45},
    "int16x8 stream": {"bytes": 1.35, "arena": 2.2},
}
# To hold under hum, these choose for each frame whether to difference it. That takes so many times the instructions
# and the arena on top.
DIFFERENCED = dict.fromkeys(("clap", "mlperf-kws", "openwakeword", "panns", "tacotron2", "vggish", "yamnet"), 1.33)
UNTUNED_WORK = json.loads((DATA / "released/untuned-work.json").read_text())


def options_for(mode, spec):
    return {key: spec.frames.hop if value == "hop" else value for key, value in MODES[mode].items()}


def measures(content):
    graph = schema.ModelT.InitFromPackedBuf(content, 0).subgraphs[0]
    return {"bytes": len(content), "ops": len(graph.operators), "outside_xnnpack": outside_xnnpack(content, graph)}


def outside_xnnpack(content, graph):
    """How many ops' results the interpreter holds itself. One that stays inside XNNPACK is never given memory."""
    interpreter = Interpreter(model_content=content)
    interpreter.allocate_tensors()
    interpreter.invoke()

    def is_held(index):
        try:
            return interpreter.get_tensor(int(index)) is not None
        except ValueError:
            return False

    return sum(is_held(op.outputs[0]) for op in graph.operators)
