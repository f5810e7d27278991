"""The rules for trees, forests and gradient boosting. All the trees are walked together, a level at a time."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ...tflite.builder import Tensor
from .dense import from_logits
from .graph import Graph, Unsupported, name_of, rule

#: A node takes 16 bytes, and a level takes a dozen ops.
MAX_NODES, MAX_DEPTH = 1_000_000, 200
_LARGEST = np.finfo(np.float32).max


class _Tree(NamedTuple):
    """Each array has an item for each node. The root is the first, and a leaf has no left child over 0."""

    left: np.ndarray
    right: np.ndarray
    feature: np.ndarray
    threshold: np.ndarray
    #: The results of each node, as [nodes, outputs].
    value: np.ndarray
    depth: int


def _tree_of(estimator: Any) -> _Tree:
    own = estimator.tree_
    values = own.value.reshape(own.node_count, -1)
    return _Tree(own.children_left, own.children_right, own.feature, own.threshold, values, own.max_depth)


def _rounded_down(thresholds: np.ndarray) -> np.ndarray:
    """Returns float32 thresholds that split float32 features just as these float64 ones do."""
    nearest = thresholds.clip(-_LARGEST, _LARGEST).astype(np.float32)
    return np.where(nearest > thresholds, np.nextafter(nearest, -_LARGEST), nearest)


def _leaves(graph: Graph, model: Any, trees: Sequence[_Tree], x: Tensor) -> Tensor:
    """Writes the value of the leaf that `x` reaches in each tree, as [trees, outputs]."""
    counts, depth = [len(tree.left) for tree in trees], max(tree.depth for tree in trees)
    if sum(counts) > MAX_NODES or depth > MAX_DEPTH:
        raise Unsupported(
            f"{name_of(model)} has {sum(counts):,} nodes and a depth of {depth}, and a model holds up to "
            f"{MAX_NODES:,} nodes and a depth of {MAX_DEPTH}.",
            "Train it with fewer trees, or with a max_depth or a min_samples_leaf.",
        )
    graph.stays_float = "A tree compares features with exact thresholds"
    left, right, feature, threshold, value = (np.concatenate(own) for own in [*zip(*trees, strict=True)][:5])
    roots, is_split = np.cumsum([0, *counts[:-1]]), left > 0
    # The roots come first, and each right child follows its left one.
    children = np.column_stack([left, right]) + np.repeat(roots, counts)[:, None]
    order = np.concatenate([roots, children[is_split].ravel()])
    # A leaf leads to itself, since no feature is over its threshold.
    successors = np.argsort(order)[np.where(is_split, children[:, 0], np.arange(len(left)))][order]
    features, thresholds = (feature * is_split)[order], _rounded_down(np.where(is_split, threshold, np.inf))[order]
    nodes = graph.constant(np.arange(len(trees)))
    for _ in range(max(depth, 1)):
        compared = graph.take(x.reshape(-1), graph.lookup(features, nodes), 0)
        nodes = graph.lookup(successors, nodes) + graph.is_positive(compared - graph.lookup(thresholds, nodes))
    # Most leaves of a classifier hold one class alone, so they share a few rows.
    values, rows = np.unique(value[~is_split].astype(np.float32), axis=0, return_inverse=True)
    row_of_node = np.zeros(len(left))
    row_of_node[~is_split] = rows.ravel()
    return graph.take(graph.constant(values), graph.lookup(row_of_node[order], nodes), 0)


@rule("DecisionTreeRegressor ExtraTreeRegressor RandomForestRegressor ExtraTreesRegressor", "predict")
def _mean_value(graph: Graph, model: Any, x: Tensor) -> Tensor:
    trees = [*map(_tree_of, getattr(model, "estimators_", [model]))]
    return graph.reduce("mean", _leaves(graph, model, trees, x), [0])


@rule("DecisionTreeClassifier ExtraTreeClassifier RandomForestClassifier ExtraTreesClassifier", "predict_proba")
def _mean_shares(graph: Graph, model: Any, x: Tensor) -> Tensor:
    trees = map(_tree_of, getattr(model, "estimators_", [model]))
    shares = [tree._replace(value=tree.value / tree.value.sum(1, keepdims=True).clip(1e-300)) for tree in trees]
    return graph.reduce("mean", _leaves(graph, model, shares, x), [0])


@rule("GradientBoostingClassifier", "decision_function")
@rule("GradientBoostingRegressor", "predict")
def _boosted(graph: Graph, model: Any, x: Tensor) -> Tensor:
    if model.init not in (None, "zero"):
        raise Unsupported(f"{name_of(model)} cannot be converted with an init estimator.", "Leave init out.")
    leaves = _leaves(graph, model, [*map(_tree_of, model.estimators_.ravel())], x)
    start = model._raw_predict_init(np.zeros((1, x.size), np.float32))
    return graph.sum(leaves.reshape(*model.estimators_.shape), 0) * model.learning_rate + start


@rule("GradientBoostingClassifier", "predict_proba")
def _boosted_probabilities(graph: Graph, model: Any, x: Tensor) -> Tensor:
    return graph.probabilities(_boosted(graph, model, x) * (2 if model.loss == "exponential" else 1))


@rule("HistGradientBoostingClassifier", "decision_function")
@rule("HistGradientBoostingRegressor", "predict")
def _boosted_on_histograms(graph: Graph, model: Any, x: Tensor) -> Tensor:
    if model.is_categorical_ is not None:
        cause = f"{name_of(model)} cannot be converted with categorical features."
        raise Unsupported(cause, "Train it with categorical_features=None.")
    trees = [
        _Tree(*(own[key] for key in ("left", "right", "feature_idx", "num_threshold")), own["value"][:, None], depth)  # type: ignore[call-arg]
        for predictors in model._predictors
        for own, depth in ((each.nodes, each.get_max_depth()) for each in predictors)
    ]
    leaves = _leaves(graph, model, trees, x).reshape(len(model._predictors), -1)
    total = graph.sum(leaves, 0) + model._baseline_prediction
    return graph.unary("exp", total) if model.loss in ("poisson", "gamma") else total


rule("HistGradientBoostingClassifier", "predict_proba")(from_logits)
