"""Works through recordings on all cores, in bounded memory, and shows the progress.

The workers are threads: an interpreter and a decoder both let go of Python's lock, and a script needs no main guard.
"""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, Executor, Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from tqdm import tqdm

from tflite_mel.audio import samples
from tflite_mel.audio.loader import at_rate, check_file, mono_blocks
from tflite_mel.errors import MelError
from tflite_mel.files.access import reading
from tflite_mel.ir.input_format import FileRules

A = TypeVar("A")
B = TypeVar("B")
#: A file, or mono samples at the model's rate.
Source = Path | np.ndarray
_ARRAY_BLOCK = 1 << 16
#: So many short recordings may be finished while an earlier, long one is still being heard.
_RECORDINGS_AHEAD = 1024


class BadRecording(MelError):
    """One recording cannot be read, which is no reason to give up the others."""


class Recording:
    """One recording, as a worker sees it."""

    def __init__(self, source: Source, crew: "_Crew") -> None:
        self.name = str(source) if isinstance(source, Path) else "audio"
        #: How much has been read so far.
        self.seconds = 0.0
        self._source, self._crew, self._counted_bytes = source, crew, 0

    def blocks(self, rate: int, rules: FileRules) -> Iterator[np.ndarray]:
        """Yields the recording from its start, as blocks at `rate`, if a model with these `rules` takes it."""
        count = 0
        try:
            for block in self._read(rate, rules):
                if self._crew.stopped.is_set():
                    raise CancelledError
                count += len(block)
                self.seconds = count / rate
                yield block
        except MelError as error:
            raise BadRecording(str(error)) from None

    def map(self, function: Callable[[A], B], windows: Iterable[A]) -> Iterator[B]:
        """Yields `function` of each window in order. Cores that have no recording of their own share the work."""
        if not self._crew.windows_ahead:
            return map(function, windows)
        return _in_order(self._crew.window_pool, function, windows, self._crew.windows_ahead)

    def count_up_to(self, position: int) -> None:
        """Moves the progress bar on to this byte of the file."""
        if position > self._counted_bytes:
            with self._crew.lock:
                self._crew.bar.update(position - self._counted_bytes)
            self._counted_bytes = position

    def _read(self, rate: int, rules: FileRules) -> Iterator[np.ndarray]:
        if not isinstance(self._source, Path):
            check_file("The audio", rate, 1, rate, rules)
            yield from at_rate(iter(samples.split_clips(self._source, _ARRAY_BLOCK)), "The audio", rate, rate)
            return
        with reading(self._source) as file:
            for block in mono_blocks(file, self.name, rate, quietly=True, rules=rules):
                yield block
                self.count_up_to(file.tell() if file.seekable() else 0)


class _Crew:
    """What the workers of one run share."""

    def __init__(self, bar: Any, workers: int, recordings: int) -> None:
        self.bar, self.lock, self.stopped = bar, threading.Lock(), threading.Event()
        self.pool, self.window_pool = ThreadPoolExecutor(workers), ThreadPoolExecutor(workers)
        self.windows_ahead = 0 if recordings >= 4 * workers or workers == 1 else max(2, 2 * workers // recordings)

    def stop(self) -> None:
        self.stopped.set()
        self.pool.shutdown(cancel_futures=True)
        self.window_pool.shutdown(cancel_futures=True)


def work_through(
    sources: Sequence[Source], work: Callable[[Recording], B], workers: int | None
) -> tuple[dict[int, B], dict[str, str]]:
    """Returns the result of `work` by each recording's place, and the reason for each one that was skipped.

    It raises if none can be read.
    """
    if workers is not None and (not isinstance(workers, int) or workers < 1):
        raise MelError(f"--workers must be a whole number from 1 up, not {workers!r}.")
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    sizes = [source.stat().st_size if isinstance(source, Path) and os.path.isfile(source) else 0 for source in sources]  # noqa: PTH113, which does not raise
    results, skipped = {}, {}

    def one(place: int) -> B | BadRecording:
        recording = Recording(sources[place], crew)
        try:
            return work(recording)
        except BadRecording as error:
            return error
        finally:
            recording.count_up_to(sizes[place])

    layout = "{percentage:3.0f}% {bar:30} {remaining} left"
    # tqdm would draw nothing on a terminal that does not know its size.
    with tqdm(total=max(1, sum(sizes)), bar_format=layout, disable=None, leave=False, ncols=60, nrows=20) as bar:
        crew = _Crew(bar, workers or cores, len(sources))
        try:
            for place, result in enumerate(_in_order(crew.pool, one, range(len(sources)), _RECORDINGS_AHEAD)):
                if isinstance(result, BadRecording):
                    skipped[str(sources[place])] = str(result)
                else:
                    results[place] = result
        finally:
            crew.stop()
    if not results:
        reasons = list(skipped.values())
        raise MelError(
            "\n".join([f"None of the {len(sources)} recordings can be read."] * (len(sources) > 1) + reasons[:20])
        )
    return results, skipped


def _in_order(pool: Executor, function: Callable[[A], B], items: Iterable[A], ahead: int) -> Iterator[B]:
    """Does what `pool.map` does, but takes only `ahead` items before their results are asked for."""
    waiting: deque[Future[B]] = deque()
    for item in items:
        waiting.append(pool.submit(function, item))
        if len(waiting) > ahead:
            yield waiting.popleft().result()
    while waiting:
        yield waiting.popleft().result()
