import io
import zipfile

import numpy as np
import pytest

from tflite_mel import MelError
from tflite_mel.files.features import load_features

TABLE = [[1.5, -2.25, 0.125], [4.0, 5.5, -6.75], [0.5, 1.25, 3.0]]
ROWS = "1.5,-2.25,0.125\n4.0,5.5,-6.75\n0.5,1.25,3.0\n"


def saved(save, *arrays, **named):
    save(content := io.BytesIO(), *arrays, **named)
    return content.getvalue()


def loaded(tmp_path, content):
    (path := tmp_path / "features").write_bytes(content.encode() if isinstance(content, str) else content)
    return load_features(path)


@pytest.mark.parametrize(
    "content",
    [
        saved(np.save, np.asfortranarray(TABLE).astype(">f4")),
        saved(np.savez_compressed, mel=TABLE, rate=16000),
        saved(np.savez, features=TABLE, other=np.eye(2)),
        saved(np.savetxt, TABLE, header="made by savetxt"),
        ROWS,
        "\ufeff" + ROWS.replace("\n", ",\r\n") + ",,,\r\n",
        ROWS.replace(",", "\t").encode("utf-16"),
        ROWS.replace(",", ";").replace(".", ","),
        "a,b,c\n" + ROWS.replace(",", '", "'),
        "0,1,2\n" + ROWS,
        ",0,1,2\n" + "".join(f"{n},{row}\n" for n, row in enumerate(ROWS.split())),
    ],
    ids=["npy", "npz", "named", "savetxt", "csv", "excel", "utf-16", "decimal comma", "quoted", "header", "pandas"],
)
def test_features_as_people_save_them(tmp_path, content):
    assert loaded(tmp_path, content).values.tolist() == TABLE


@pytest.mark.parametrize("style", ["%.2f", "%.4g", "%.3e", "%r"])
def test_the_rounding_of_printed_numbers_is_known(tmp_path, style):
    exact = np.random.default_rng(0).normal(size=(50, 4)) * [100, 10, 1, 0.1]
    features = loaded(tmp_path, "\n".join(",".join(style % value for value in row) for row in exact.tolist()))
    assert np.all(abs(features.values - exact) <= features.rounding)
    assert features.rounding.max() <= max(2 * abs(features.values - exact).max(), 1e-14)


def bomb():
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("a.npy", bytes(2**28 + 1))
    return content.getvalue()


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (saved(np.save, np.array([{}])), "plain numbers"),
        (saved(np.save, TABLE)[:-5], "not a whole NumPy file"),
        (saved(np.save, TABLE).replace(b"(3, 3), }" + b" " * 12, b"(3, 3000000000000), }"), "not a whole NumPy file"),
        (saved(np.savez, a=TABLE, b=TABLE), "call them 'features'"),
        (saved(np.save, np.eye(3, dtype="i1")), "Dequantize"),
        (saved(np.save, np.eye(3, dtype=complex)), "real floats"),
        (ROWS.replace("5.5", "-inf"), r"-inf at \[1, 1\]"),
        (ROWS.replace("5.5", "x"), "line 2: 'x' is not a number"),
        (ROWS.replace("-2.25", "n/a"), "line 1: 'n/a' is not a number"),
        (ROWS.replace("4.0", "#DIV/0!"), "line 2: '#DIV/0!' is not a number"),
        (ROWS.replace("5.5,", ""), "line 2 has 2 values"),
        (b"", "no row of numbers"),
        (b"RIFF\0\0\0\0WAVE", "not .npy"),
        (bomb, "over the limit"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_bad_files(tmp_path, content, words):
    with pytest.raises(MelError, match=words):
        loaded(tmp_path, content() if callable(content) else content)
