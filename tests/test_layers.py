import ast
import doctest
import importlib
import re
from collections import Counter
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).parent.parent
BELOW = {
    "schemas": set(),
    "store": {"schemas"},
    "reporting": {"schemas"},
    "forecasting": {"schemas"},
    "planning": {"schemas"},
    "sources": {"schemas"},
}
PLAIN = set(BELOW) - {"store"}
BELOW["runtime"] = {*BELOW, "prefect"} - {"reporting"}
BELOW["tasks"] = {*BELOW}
BELOW["flows"] = {*BELOW}
BELOW["cli"] = {*BELOW}
BELOW["api"] = PLAIN
MODULES = [path.relative_to(REPOSITORY) for name in BELOW for path in sorted((REPOSITORY / name).rglob("*.py"))]


def list_imports(path):
    """As paths from the top: ("store", "results", "Tuned"), ("prefect", "states")."""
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


def test_a_task_is_in_the_file_of_its_name_and_imports_no_other():
    names = {path: re.findall(r'@stage\(\s*"([\w-]+)"', (REPOSITORY / path).read_text("utf-8")) for path in MODULES}
    tasks = {path.with_suffix("").parts for path, found in names.items() if found}
    assert all(name.replace("-", "_") == path.stem for path, found in names.items() for name in found)
    assert {parts[0] for parts in tasks} == {"tasks"}
    for path in (path for path in MODULES if path.parts[0] == "tasks"):
        assert not [parts for parts in list_imports(path) if parts in tasks or parts[:-1] in tasks], path


def test_a_class_name_names_one_thing():
    sources = [(REPOSITORY / path).read_text("utf-8") for path in MODULES]
    names = Counter(name for source in sources for name in re.findall(r"^class ([A-Z]\w*)", source, re.MULTILINE))
    assert [name for name, count in names.items() if count > 1] == []


@pytest.mark.parametrize("path", [path for path in MODULES if ">>>" in (REPOSITORY / path).read_text("utf-8")], ids=str)
def test_the_examples_in_docstrings_hold(path):
    result = doctest.testmod(importlib.import_module(".".join(("bikecast", *path.with_suffix("").parts))))
    assert result.attempted
    assert not result.failed
