"""python_speech_features and speechpy take a frame's energy as the sum of its power spectrum, which needs branches."""

from tflite_mel.spec import Spec


def with_energy_from_spectrum(spec: Spec) -> Spec:
    """Returns a Spec that sums each frame's power spectrum, in place of an `energy` stage that sums its samples."""
    names, stages = [stage.name for stage in spec.stages], spec.stages
    if "energy" not in names:
        return spec
    start, end = names.index("fourier") + 1, names.index("energy")
    energy = dict(spec.stages[end])
    total = [{"pool": {"function": "sum"}}, {"log": {"floor": energy["floor"]}}]
    bands = [*stages[start:end], *[{"bands": {"start": 1}}] * energy["replaces_first"]]
    branches = {"branches": {"paths": [total, bands]}}
    return Spec(sample_rate=spec.sample_rate, stages=[*stages[:start], branches, *stages[end + 1 :]])
