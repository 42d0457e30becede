"""Fitted estimators as zip files, which run no code when they are loaded.

One that is only bikecast's classes around numbers, as `auto` is, becomes JSON and arrays. Any other goes through skops.
That could take both, but importing it loads all of scikit-learn, which is a seventh of a daily forecast's time.
"""

import json
from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED

import numpy as np

OWN = "bikecast.forecasting."
TRUSTED = (OWN, "bikecast.schemas.", "sklearn.tree._tree.Tree")  # Beside the classes that skops itself trusts.


class _NotPlainError(Exception):
    pass


def save_estimator(estimator: object, path: Path) -> None:
    arrays: dict[str, Any] = {}
    try:
        state = json.dumps(_encode(estimator, arrays)).encode()
    except _NotPlainError:
        from skops.io import dump

        dump(estimator, path, compression=ZIP_DEFLATED, compresslevel=1)
    else:
        with path.open("wb") as file:
            np.savez_compressed(file, allow_pickle=False, state=state, **arrays)


def load_estimator(path: Path) -> Any:
    with np.load(path, allow_pickle=False) as arrays:
        if "state" in arrays:
            return _decode(json.loads(arrays["state"].item()), arrays)
    from skops.io import get_untrusted_types, load

    return load(path, trusted=[name for name in get_untrusted_types(file=path) if name.startswith(TRUSTED)])


def _encode(value: Any, arrays: dict[str, Any]) -> Any:
    """A JSON value as it is; any other as a list of its kind and its content."""
    kind = type(value)
    if value is None or kind in (bool, int, float, str):
        return value
    if (kind is np.ndarray or issubclass(kind, np.generic)) and not value.dtype.hasobject:
        arrays[name := str(len(arrays))] = value
        return ["array" if kind is np.ndarray else "number", name]
    if kind in (list, tuple):
        return [kind.__name__, [_encode(item, arrays) for item in value]]
    if kind is dict:
        return ["dict", [_encode(pair, arrays) for pair in value.items()]]
    if kind.__module__.startswith(OWN) and hasattr(value, "__dict__") and kind.__new__ is object.__new__:
        return [f"{kind.__module__}.{kind.__name__}", _encode(vars(value), arrays)]
    raise _NotPlainError


def _decode(value: Any, arrays: Mapping[str, Any]) -> Any:
    if not isinstance(value, list):
        return value
    kind, content = value
    if kind in ("array", "number"):
        return arrays[content] if kind == "array" else arrays[content][()]
    if container := {"list": list, "tuple": tuple, "dict": dict}.get(kind):
        return container(_decode(item, arrays) for item in content)
    module, _, name = kind.rpartition(".")
    cls = getattr(import_module(module), name) if module.startswith(OWN) else None
    if not (isinstance(cls, type) and cls.__module__.startswith(OWN)):
        raise TypeError(f"The model file names {kind}, which is not a class of bikecast's.")
    instance = object.__new__(cls)
    vars(instance).update(_decode(content, arrays))
    return instance
