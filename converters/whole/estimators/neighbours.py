"""The rules for nearest neighbours. The graph holds every training example, and finds the neighbours one by one."""

from typing import Any

import numpy as np

from ...tflite.builder import Tensor
from .graph import Graph, Unsupported, array_of, name_of, rule

#: Each neighbour takes about twenty ops.
MAX_NEIGHBOURS = 100


@rule("KNeighborsClassifier", "predict_proba")
@rule("KNeighborsRegressor", "predict")
def _mean_of_neighbours(graph: Graph, model: Any, x: Tensor) -> Tensor:
    is_plain = model.effective_metric_ == "euclidean" and not callable(model.weights)
    if not is_plain or model.n_neighbors > MAX_NEIGHBOURS:
        raise Unsupported(
            f"{name_of(model)} is converted for Euclidean distances and up to {MAX_NEIGHBOURS} neighbours.",
            "Leave metric and p at their defaults, and use weights='uniform' or 'distance'.",
        )
    graph.stays_float = "Neighbours are chosen by small differences between distances"
    examples = array_of(model._fit_X)
    centre, count = examples.mean(0), len(examples)
    targets = np.eye(len(model.classes_))[model._y] if hasattr(model, "classes_") else model._y.reshape(count, -1)
    # Nearness is the squared length of `centred`, which all examples share, less the squared distance.
    centred, offsets = x - centre, examples - centre
    nearness = graph.dense(centred, 2 * offsets.T, -np.square(offsets).sum(1))
    totals, weights = [], []
    for _ in range(model.n_neighbors):
        best = graph.reduce("max", nearness, [1])
        # Of examples that are equally near, the first is taken.
        place = 0 - graph.reduce("max", graph.is_positive(best - nearness) * -count - np.arange(count), [1])
        is_taken = 1 - graph.clip(graph.unary("abs", place - np.arange(count)), None, 1)
        nearness, target = nearness - is_taken * 1e30, graph.take(graph.constant(targets), place.reshape(1), 0)
        if model.weights == "distance":
            squared = graph.sum(graph.unary("square", centred)) - best
            weights.append(graph.unary("rsqrt", graph.clip(squared, 1e-20, None)))
        totals.append(target * weights[-1] if weights else target)
    mean = graph.reduce("mean", graph.concat(totals, 0), [0])
    return mean / graph.reduce("mean", graph.concat(weights), [1]) if weights else mean
