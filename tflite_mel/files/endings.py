"""Refuses an output whose name ends as another format's does, since other programs go by the ending."""

import mimetypes
from collections.abc import Sequence
from pathlib import Path

from tflite_mel.errors import MelError
from tflite_mel.files.access import PathLike

MODEL_ENDINGS = (".tflite", ".lite", ".bin")
ONNX_ENDINGS = (".onnx",)
SPEC_ENDINGS = (".yaml", ".yml", ".json")
EVENT_ENDINGS = {"csv": (".csv", ".txt"), "audacity": (".txt", ".tsv"), "raven": (".txt", ".tsv")}
#: The formats of this field, which Python's own table lacks.
_MORE_ENDINGS = (
    ".arrow .ark .cc .ckpt .cpp .flac .gguf .gz .h5 .hdf5 .hpp .ipynb .joblib .jsonl .keras .m4a .mat .md .mlmodel "
    ".mlpackage .nc .npy .npz .ogg .onnx .ort .parquet .pb .pickle .pkl .pt .pte .pth .safetensors .tfrecord .toml "
    ".webm .xlsx .zarr"
)


def check_ending(path: PathLike, what: str, endings: Sequence[str]) -> None:
    """Raises if `path` ends as a known format does that is not among `endings`. `what` names the content."""
    ending = Path(path).suffix.lower()
    known = {*mimetypes.MimeTypes().types_map[True], *_MORE_ENDINGS.split(), *MODEL_ENDINGS, *SPEC_ENDINGS}
    if ending in known and ending not in endings:
        fix = f"End the name in {endings[0]}." if endings else "Leave that ending out."
        raise MelError(f"{path} would hold {what}, but {ending} names another format. {fix}")
