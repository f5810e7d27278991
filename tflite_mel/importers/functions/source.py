"""What the user's source says about the line that is running, such as whether it only checks or prints."""

import ast
import builtins
import functools
import linecache
import re

from tflite_mel.importers.functions.refusals import Line

_MESSAGE = re.compile(r"(print|(warnings\.)?warn|(self\.)?_?log(ging|ger)?\.(debug|info|warning|error))\(", re.I)


@functools.cache
def tree_of(file: str) -> ast.Module:
    """Returns the file's syntax tree, which is empty if the file cannot be read."""
    try:
        return ast.parse("".join(linecache.getlines(file)))
    except SyntaxError:
        return ast.Module([], [])


def _holds(node: ast.AST, line: Line) -> bool:
    return getattr(node, "lineno", 0) <= line.number <= (getattr(node, "end_lineno", 0) or 0)


def forget() -> None:
    """Drops what is known of the user's files, which may have changed since an earlier conversion."""
    linecache.checkcache()
    for cached in (tree_of, _statements_at, is_message, is_a_check):
        cached.cache_clear()


@functools.cache
def _statements_at(line: Line | None) -> list[ast.stmt]:
    """Returns the statements that hold the line, from the outermost in."""
    if not line:
        return []
    found: list[ast.stmt] = []
    nodes: list[ast.AST] = [tree_of(line.file)]
    while nodes := [child for node in nodes for child in ast.iter_child_nodes(node) if _holds(child, line)]:
        found += [node for node in nodes if isinstance(node, ast.stmt)]
    return found


def _branch_at(line: Line | None) -> ast.If | None:
    """Returns the `if` whose condition is on this line."""
    branches = (own for own in _statements_at(line) if line and isinstance(own, ast.If) and _holds(own.test, line))
    return next(branches, None)


def _prints(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Expr) and bool(_MESSAGE.match(ast.unparse(statement)))


def _gives_up(body: list[ast.stmt]) -> bool:
    """Returns whether these statements end in an error or return None, and so give no features."""
    return isinstance(body[-1], ast.Raise) or ast.unparse(body[-1]) in ("return", "return None")


def _may_catch(handler: ast.ExceptHandler, kind: type[Exception]) -> bool:
    names = handler.type.elts if isinstance(handler.type, ast.Tuple) else [handler.type]
    kinds = [getattr(builtins, getattr(name, "id", ""), BaseException) for name in names]
    return issubclass(kind, tuple(kinds))


def is_caught(kind: type[Exception] | None = None) -> bool:
    """Returns whether the user's code would go on to give features after an error in the running line.

    Without a `kind`, any handler is taken to catch the error.
    """
    for line in Line.stack():
        for statement in _statements_at(line):
            if isinstance(statement, ast.With) and any("suppress" in ast.unparse(item) for item in statement.items):
                return True
            if any(_holds(inner, line) for inner in getattr(statement, "body", ())):
                handlers = [own for own in getattr(statement, "handlers", ()) if not kind or _may_catch(own, kind)]
                if not all(_gives_up(own.body) for own in handlers):
                    return True
    return False


def is_in_a_while() -> bool:
    """Returns whether the running line lies in a `while` loop of its own function."""
    return any(isinstance(statement, ast.While) for statement in _statements_at(Line.running()))


def may_give_up(line: Line | None) -> bool:
    """Returns whether the line is an `assert`, or an `if` of which one side ends in an error or returns None."""
    if branch := _branch_at(line):
        return any(_gives_up(side) for side in (branch.body, branch.orelse) if side)
    return is_a_check(line)


def is_asserted() -> bool:
    """Returns whether the running line asserts a condition to be true, and the function ends if it is not."""
    statement = next(reversed(_statements_at(Line.running())), None)
    if not isinstance(statement, ast.Assert) or is_caught(AssertionError):
        return False
    return not any(isinstance(node, ast.Not | ast.IfExp) for node in ast.walk(statement.test))


def only_prints() -> bool:
    """Returns whether the running line is a message, or an `if` that guards only messages."""
    return is_message(Line.running())


@functools.cache
def is_message(line: Line | None) -> bool:
    """Returns whether the line is a message, or an `if` that guards only messages."""
    if branch := _branch_at(line):
        return not branch.orelse and all(map(_prints, branch.body))
    return bool(own := _simple_statements_at(line)) and all(map(_prints, own))


@functools.cache
def is_a_check(line: Line | None) -> bool:
    """Returns whether the line is an `assert`, or an `if` that only raises an error."""
    if branch := _branch_at(line):
        return isinstance(branch.body[-1], ast.Raise) and all(map(_prints, branch.body[:-1]))
    return bool(own := _simple_statements_at(line)) and all(isinstance(x, ast.Assert | ast.Raise) for x in own)


def _simple_statements_at(line: Line | None) -> list[ast.stmt]:
    """Returns the line's statements that hold no others. Semicolons may put several on one line."""
    return [statement for statement in _statements_at(line) if not hasattr(statement, "body")]


def changes_no_feature() -> bool:
    """Returns whether the running line can do nothing but print, or end the function with an error."""
    return only_prints() or (is_a_check(Line.running()) and not is_caught())


def last_return(definition: Line | None) -> Line | None:
    """Returns the line of the last `return` in the function that is defined here, or else the definition's own."""
    if not definition:
        return None
    functions = (node for node in ast.walk(tree_of(definition.file)) if isinstance(node, ast.FunctionDef))
    own = (node for node in functions if definition.number in [node.lineno, *(x.lineno for x in node.decorator_list)])
    numbers = [node.lineno for function in own for node in ast.walk(function) if isinstance(node, ast.Return)]
    return Line(definition.file, max(numbers, default=definition.number))
