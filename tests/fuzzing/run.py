"""Fuzzes one parser with Atheris: python -m tests.fuzzing.run model|wav|spec|features SECONDS

It prints each new kind of fault once, and saves its input in out/fuzzing/.
"""

import sys
import traceback
import warnings
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["tflite_mel", "yaml"]):
    from tests.fuzzing.targets import TARGETS, samples_for
    from tflite_mel import MelError

name, seconds = sys.argv[1:]
folder, seen = Path("out", "fuzzing", name), set()
(corpus := folder / "corpus").mkdir(parents=True, exist_ok=True)
for number, sample in enumerate(samples_for(TARGETS[name])):
    (corpus / f"sample-{number}").write_bytes(sample)


def try_one(content):
    try:
        TARGETS[name](content)
    except MelError:
        pass
    except Exception as error:
        if (where := traceback.format_tb(error.__traceback__)[-1]) not in seen:
            seen.add(where)
            (folder / f"fault-{len(seen)}").write_bytes(content)
            print(f"fault-{len(seen)}: {error!r:.200}\n{where}", flush=True)


warnings.simplefilter("ignore")
limits = [f"-max_total_time={seconds}", "-timeout=10", "-rss_limit_mb=2000", f"-artifact_prefix={folder}/"]
atheris.Setup([name, str(corpus), *limits], try_one)
atheris.Fuzz()
