"""Fitted estimators as skops files, which run no code when they are loaded. skops is slow to import, so it waits."""

from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED

TRUSTED = ("bikecast.forecasting.", "bikecast.schemas.", "sklearn.tree._tree.Tree")  # Beside what skops itself trusts.


def save_estimator(estimator: object, path: Path) -> None:
    from skops.io import dump

    dump(estimator, path, compression=ZIP_DEFLATED, compresslevel=1)


def load_estimator(path: Path) -> Any:
    from skops.io import get_untrusted_types, load

    return load(path, trusted=[name for name in get_untrusted_types(file=path) if name.startswith(TRUSTED)])
