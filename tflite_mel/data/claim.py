"""Decides whether a run may write into its output folder. It resumes its own earlier run, and harms nothing else."""

import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from tflite_mel.data.pipeline import is_remote
from tflite_mel.data.shards import Job
from tflite_mel.errors import MelError
from tflite_mel.files.access import PathLike, refuse_overwriting
from tflite_mel.spec import Spec

#: The names that a run writes, in its folder and in receipts/ there.
_OWN_NAMES = {
    "*": re.compile(r"(manifest|statistics)\.json|normalized\.yaml|(train|validation)-\d{5,}\.tfrecord"),
    "receipts/*": re.compile(r"(run|\d{5,})\.json"),
}


def claim_output(job: Job, identity: dict[str, Any], inputs: Iterable[PathLike], *, force: bool) -> None:
    """Raises unless the folder is free or holds the run with this `identity`. With `force`, it clears another run."""
    path, present = f"{job.output}/receipts/run.json", _files_with_own_names(job)
    if not is_remote(job.output):
        refuse_overwriting(present, inputs, fix="Change output_dir.")
    if job.storage.exists(path):
        # Runs from before a key existed did what its None does.
        earlier = job.read_json(path)
        # An earlier release may have written the same Spec in another version.
        with suppress(MelError, LookupError, TypeError):
            earlier["Spec"] = Spec(**earlier["Spec"]).to_dict()
        changed = [name for name, value in identity.items() if earlier.get(name) != value]
        obstacle = changed and f"a run with another {changed[0]}"
    else:
        obstacle = present and f"{Path(present[0]).name}, which no run of this pipeline wrote"
    if obstacle and not force:
        raise MelError(f"{job.output} holds {obstacle}. Change output_dir, or add --force to replace it.")
    if obstacle or not job.storage.exists(path):
        for file in present:
            job.storage.remove(file)
        job.write_json(path, identity)


def _files_with_own_names(job: Job) -> list[str]:
    return [
        file
        for pattern, names in _OWN_NAMES.items()
        for file in sorted(job.storage.match(pattern, job.output))
        if names.fullmatch(Path(file).name)
    ]
