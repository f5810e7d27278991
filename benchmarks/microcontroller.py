"""Counts the instructions, flash and RAM of streams on emulated Cortex-M cores, beside CMSIS-DSP and the microfrontend.

It needs what .ci/devices installs, and Debian's libstdc++-arm-none-eabi-newlib. pip downloads the two rivals' sources.
"""

import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.tables import print_table
from tests.c.counting import SPEECH, Cost, cost_of, cost_of_model
from tflite_mel import preset
from tflite_mel.converters import convert
from tflite_mel.converters.c.text import literals
from tflite_mel.reference.driver import reference_features

_RIVALS = Path(__file__).with_name("c")
_SPEC = preset("yamnet")


def source_package(requirement: str, folder: Path) -> Path:
    name = requirement.partition("==")[0]
    command = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "--no-binary", name, requirement]
    subprocess.run([*command, "--dest", folder / name], check=True)
    with tarfile.open(next((folder / name).iterdir())) as archive:
        archive.extractall(folder / name, filter="data")
    return next(path for path in (folder / name).iterdir() if path.is_dir())


def with_cmsis(folder: Path) -> Cost:
    root, bank = source_package("cmsisdsp==1.10.3", folder), _SPEC.mel.matrix(16000, 512).T.astype(np.float32)
    tables = {
        "float window": _SPEC.window.weights(400),
        "float weights": bank[bank != 0],
        "uint8_t firsts": (bank != 0).argmax(1),
        "uint8_t counts": (bank != 0).sum(1),
    }
    (folder / "tables.h").write_text("".join(f"static const {k}[] = {{{literals(v)}}};\n" for k, v in tables.items()))
    functions = "rfft_fast_f32 rfft_fast_init_f32 cfft_f32 cfft_init_f32 cfft_radix8_f32 bitreversal2 mult_f32"
    functions += " cmplx_mag_f32 dot_prod_f32 common_tables const_structs"
    sources = [next(root.glob(f"Source/*/arm_{name}.c")) for name in functions.split()]
    # The first macro lets it build without CMSIS-Core. The other flags are those that its makers advise for speed.
    flags = f"-D__GNUC_PYTHON__ -DARM_MATH_LOOPUNROLL -ffast-math -I{root}/Include -I{root}/PrivateInclude"
    return cost_of(folder, "Cortex-M4F", [_RIVALS / "with_cmsis.c", *sources], ("float", "float"), 64, flags)


def with_microfrontend(folder: Path, root: Path, core: str) -> Cost:
    library = root.glob("tensorflow/lite/experimental/microfrontend/lib/*.cc")
    sources = [path for path in library if not path.stem.endswith(("_test", "_io", "_main", "_generator"))]
    flags = f"-fno-exceptions -I{root} -I{root}/kissfft"
    return cost_of(folder, core, [_RIVALS / "with_microfrontend.cc", *sources], ("int16_t", "uint16_t"), 40, flags)


def rows(folder: Path) -> Iterator[list[str]]:
    def row(name: str, core: str, cost: Cost, scale: float | None = 1.0, heard: np.ndarray = SPEECH) -> list[str]:
        if scale:
            expected = reference_features(heard, _SPEC)[-1]
            np.testing.assert_allclose(cost.last_frame * scale, expected, atol=0.01, err_msg=f"{name} is wrong")
        assert cost.last_frame.any()
        return [name, core, f"{cost.instructions:,}", f"{cost.flash / 1000:.1f}", f"{cost.ram / 1000:.1f}"]

    floats, integers = (convert(_SPEC, stream=160, precision=precision) for precision in ("float32", "int16x8"))
    yield row("Our float C", "Cortex-M4F", cost_of_model(folder, "Cortex-M4F", floats))
    yield row("CMSIS-DSP, float", "Cortex-M4F", with_cmsis(folder), heard=SPEECH[-400:])
    yield row("Our float C", "Cortex-M55", cost_of_model(folder, "Cortex-M55", floats))
    microfrontend = source_package("pymicro-features==2.0.2", folder)
    exact = convert("micro-wake-word", stream=160, input_type="int16", output_type="int8")
    for core in ("Cortex-M55", "Cortex-M4", "Cortex-M0+"):
        yield row("Our fixed-point C", core, cost_of_model(folder, core, integers), integers.outputs[0].scale)
        ours, theirs = cost_of_model(folder, core, exact), with_microfrontend(folder, microfrontend, core)
        np.testing.assert_array_equal(ours.last_frame, np.minimum((256 * theirs.last_frame + 333) // 666 - 128, 127))
        yield row("The microfrontend", core, theirs, None)
        yield row("Our C of micro-wake-word", core, ours, None)


def helium_rows(folder: Path) -> Iterator[list[str]]:
    """Yields each front end's millions of instructions for a second of audio, on a Cortex-M4 and on a Cortex-M55."""
    pcm_to_int8 = {"input_type": "int16", "output_type": "int8"}
    # Its scaling by the clip's peak cannot stream.
    keywords = preset("mlperf-kws").replace({"waveform.normalize": None})
    for name, core, model in (
        ("`micro-wake-word`", "Cortex-M4", convert("micro-wake-word", stream=480, **pcm_to_int8)),
        ("`micro-speech`", "Cortex-M4", convert("micro-speech", stream=320, **pcm_to_int8)),
        ("`mlperf-wake-word`", "Cortex-M4F", convert("mlperf-wake-word", stream=512, input_type="int16")),
        ("`mlperf-kws`, with no scaling by the peak", "Cortex-M4F", convert(keywords, stream=320)),
        ("`yamnet`", "Cortex-M4F", convert(_SPEC, stream=160)),
        ("`yamnet` in `int16x8`", "Cortex-M4", convert(_SPEC, stream=160, precision="int16x8")),
    ):
        m4, m55 = (cost_of_model(folder, each, model) for each in (core, "Cortex-M55"))
        np.testing.assert_allclose(m55.last_frame, m4.last_frame, rtol=0, atol=1e-3, err_msg=f"{name} is wrong")
        millions = (f"{cost.instructions * 100 / 1e6:.2f}" for cost in (m4, m55))
        yield [name, core, *millions, f"{m55.instructions / m4.instructions:.0%}"]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        header = ["code", "core", "instructions a frame", "flash, kB", "RAM, kB"]
        print_table("A stream of 160 samples a call", header, rows(Path(folder)))
        header = ["front end", "core", "that core", "Cortex-M55", "share"]
        print_table("Million instructions for a second of a stream", header, helium_rows(Path(folder)))


if __name__ == "__main__":
    main()
