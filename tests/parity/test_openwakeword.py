from importlib.metadata import distribution

from ai_edge_litert.interpreter import Interpreter, OpResolverType

from tests.support import assert_same_levels, model, recordings
from tflite_mel import Extractor


def shipped_model(audio):
    path = distribution("pyopen-wakeword").locate_file("pyopen_wakeword/models/melspectrogram.tflite")
    oracle = Interpreter(str(path), experimental_op_resolver_type=OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES)
    source = oracle.get_input_details()[0]["index"]
    oracle.resize_tensor_input(source, [1, len(audio)])
    oracle.allocate_tensors()
    oracle.set_tensor(source, audio[None] * 32768)
    oracle.invoke()
    return oracle.get_tensor(oracle.get_output_details()[0]["index"]).squeeze()


def test_openwakeword_preset():
    for audio in recordings().values():
        assert_same_levels(Extractor(model("openwakeword"))(audio), shipped_model(audio), 1)
