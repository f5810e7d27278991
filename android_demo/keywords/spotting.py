"""Turns rows of scores into words, by the rule of the app's Scoreboard.kt. JobsTest holds the two equal."""

import numpy as np

ROWS_AVERAGED, HEARD, RELEASED = 3, 0.9, 0.3


def spot(rows: np.ndarray) -> list[tuple[int, int]]:
    """The row and the class of each word. The last class is no word."""
    padded = np.pad(rows[:, :-1], [(ROWS_AVERAGED - 1, 0), (0, 0)])
    means = np.lib.stride_tricks.sliding_window_view(padded, ROWS_AVERAGED, 0).mean(-1)
    words, held = [], None
    for row, scores in enumerate(means):
        if held is not None and scores[held] < RELEASED:
            held = None
        if held is None and scores.max() >= HEARD:
            held = int(scores.argmax())
            words.append((row, held))
    return words
