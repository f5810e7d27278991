"""Sets up .venv, and runs the demo or the tests in it. It needs only Python.

python3 dev.py demo
python3 dev.py test [pytest's arguments]
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
# What each job installs, and what it then runs.
JOBS = {
    "demo": (["-e", ".[plot]", "-c", "requirements-dev.txt"], ["examples/demo.py"]),
    "test": (
        ["-e", ".[convert]", "-r", "requirements-dev.txt"],
        ["-m", "pytest", "-n", "auto", "--maxprocesses=4"],
    ),
}


def install(job: str) -> None:
    if not PYTHON.exists():
        venv.create(ENVIRONMENT, with_pip=True)
    wanted = hashlib.sha256(b"".join((ROOT / name).read_bytes() for name in ("pyproject.toml", "requirements-dev.txt")))
    stamp = ENVIRONMENT / f"{job}.installed"
    if not stamp.exists() or stamp.read_text() != wanted.hexdigest():
        print(f"Installing into {ENVIRONMENT}. The first time, that can take a few minutes.", flush=True)
        subprocess.run([PYTHON, "-m", "pip", "install", "--quiet", *JOBS[job][0]], cwd=ROOT, check=True)
        stamp.write_text(wanted.hexdigest())


def main() -> int:
    job, *arguments = sys.argv[1:] or [""]
    if job not in JOBS:
        print(__doc__, file=sys.stderr)
        return 2
    try:
        install(job)
    except subprocess.CalledProcessError:
        print("The install failed, for the reason above. tflite-mel needs Python 3.10 to 3.13.", file=sys.stderr)
        return 1
    return subprocess.run([PYTHON, *JOBS[job][1], *arguments], cwd=ROOT).returncode


if __name__ == "__main__":
    sys.exit(main())
