import ast
import doctest
import importlib
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).parent.parent
BELOW = {
    "schemas": set(),
    "store": {"schemas"},
    "reporting": {"schemas"},
    "forecasting": {"schemas"},
    "sources": {"schemas"},
    "runtime": {"store", "schemas", "prefect"},
}
BELOW["tasks"] = {*BELOW, "prefect"}
BELOW["flows"] = {*BELOW, "prefect"}
BELOW["cli"] = {*BELOW, "prefect"}
MODULES = [path.relative_to(REPOSITORY) for name in BELOW for path in sorted((REPOSITORY / name).rglob("*.py"))]


def list_imports(path):
    """As paths from the top: ("tasks", "shared", "results"), ("prefect", "states")."""
    for node in ast.walk(ast.parse((REPOSITORY / path).read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (tuple(alias.name.split(".")) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            start = (*(path.parts[: -node.level] if node.level else ()), *filter(None, (node.module or "").split(".")))
            yield from ((*start, alias.name) for alias in node.names)


def test_each_folder_imports_only_those_below():
    for path in MODULES:
        used = {parts[0] for parts in list_imports(path)} & {*BELOW, "prefect", "bikecast"}
        assert used - {path.parts[0]} <= BELOW[path.parts[0]], path


def test_a_file_has_one_task_and_imports_no_other():
    counts = {path: (REPOSITORY / path).read_text("utf-8").count("@stage(") for path in MODULES}
    tasks = {path.with_suffix("").parts for path, count in counts.items() if count}
    assert max(counts.values()) == 1
    assert {parts[0] for parts in tasks} == {"tasks"}
    for path in (path for path in MODULES if path.parts[0] == "tasks"):
        assert not [parts for parts in list_imports(path) if parts in tasks or parts[:-1] in tasks], path


@pytest.mark.parametrize("path", [path for path in MODULES if ">>>" in (REPOSITORY / path).read_text("utf-8")], ids=str)
def test_the_examples_in_docstrings_hold(path):
    result = doctest.testmod(importlib.import_module(".".join(("bikecast", *path.with_suffix("").parts))))
    assert result.attempted
    assert not result.failed
