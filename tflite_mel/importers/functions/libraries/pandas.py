"""A pandas DataFrame of features, as people make one for an estimator that was fitted with the names of columns."""

from typing import Any

import numpy as np

from tflite_mel.importers.functions.hooks import Library
from tflite_mel.importers.functions.traced import Traced, as_traced, has_symbol

library = Library()


class _Table(Traced):
    """A matrix whose columns can be picked by their names."""

    def __init__(self, matrix: Traced, columns: Any) -> None:
        super().__init__(matrix.cells, matrix.dtype)
        self.columns = list(range(matrix.cells.shape[1]) if columns is None else columns)

    def to_numpy(self) -> Traced:
        return self.numpy()

    values = property(to_numpy)

    def __getitem__(self, names: Any) -> Traced:
        if np.ndim(names) == 0:
            return self.numpy()[:, self.columns.index(names)]
        return _Table(self.numpy()[:, [self.columns.index(name) for name in names]], names)


@library.rule("pandas", "DataFrame", always=True, takes_arguments_as_given=True)
def _data_frame(data: Any = None, index: Any = None, columns: Any = None, **options: Any) -> Any:
    """Takes a matrix, a list of rows, a list of dictionaries, or a dictionary of columns."""
    names = None
    if type(data) is dict and has_symbol([*data.values()]):
        names, data = [*data], np.column_stack([as_traced(column).reshape(-1) for column in data.values()])
    elif type(data) is list and data and all(type(row) is dict for row in data):
        names, data = [*data[0]], [[row.get(name) for name in data[0]] for row in data]
    if options or not has_symbol(data):
        return NotImplemented
    matrix = as_traced(data)
    table = _Table(matrix if matrix.ndim == 2 else matrix.reshape(-1, 1), names or columns)
    return table[columns] if names and columns is not None else table


@library.rule("pandas", "Series", always=True, takes_arguments_as_given=True)
def _series(data: Any = None, index: Any = None, **options: Any) -> Any:
    """Takes a row of statistics under their names, which stands for a dictionary of them."""
    if type(data) is dict and index is None and has_symbol([*data.values()]):
        return data
    if index is None or not has_symbol(data):
        return NotImplemented
    return dict(zip(index, as_traced(data), strict=True))
