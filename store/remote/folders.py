"""A forecast's delivery to a folder or a bucket: whole files in a folder of their own, and then a pointer to them."""

import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd
from pydantic import BaseModel, ValidationError

from ...schemas.errors import InputError
from ...schemas.remote import Remote
from ..exports import export_forecast
from ..files import replacing
from ..forecasts import Published
from .connect import open_bucket

POINTER, CONTENTS = "latest.json", "contents.json"


class Delivered(BaseModel):
    """The pointer, and the last file of each forecast's folder."""

    bikecast_id: str
    issued: datetime
    model_version: int
    start: datetime
    files: dict[str, str]  # Relative to the destination.


class _Folder:
    def __init__(self, root: Path) -> None:
        self.root = root

    def read(self, name: str) -> bytes:
        return (self.root / name).read_bytes()

    def put(self, file: Path, name: str) -> None:
        target = self.root / name
        for left in target.parent.glob(f".{'[0-9a-f]' * 12}.{target.name}"):  # The draft of a killed delivery.
            left.unlink()
        with replacing(target) as draft:
            shutil.copyfile(file, draft)


class _Bucket:
    """An object appears whole or not at all."""

    def __init__(self, files: Any, root: str) -> None:
        self.files, self.root = files, root

    def read(self, name: str) -> bytes:
        return self.files.cat_file(f"{self.root}/{name}")

    def put(self, file: Path, name: str) -> None:
        self.files.put_file(str(file), f"{self.root}/{name}")


def deliver_files(
    destination: Path | Remote, entry: Published, load: Callable[[], Mapping[str, pd.DataFrame]], is_latest: bool
) -> bool:
    """Whether anything had to be written."""
    with _open(destination) as place, TemporaryDirectory() as scratch:
        pointer, contents = (_read(place, destination, name) for name in (POINTER, f"{entry.name}/{CONTENTS}"))
        if contents and (pointer == contents or not is_latest):
            return False
        record = Path(scratch, CONTENTS)
        names = [] if contents else _put_tables(place, entry.name, load(), Path(scratch))
        about = {"issued": entry.created.replace(microsecond=0), "model_version": entry.version, "start": entry.origin}
        new = Delivered(bikecast_id=entry.name, files={name: f"{entry.name}/{name}" for name in names}, **about)
        record.write_text((contents or new).model_dump_json(indent=2), "utf-8")
        if not contents:
            place.put(record, f"{entry.name}/{CONTENTS}")
        if is_latest:
            place.put(record, POINTER)
        return True


@contextmanager
def _open(destination: Path | Remote) -> Iterator[_Folder | _Bucket]:
    if isinstance(destination, Remote):
        with open_bucket(destination) as (files, root):
            yield _Bucket(files, root)
        return
    try:
        yield _Folder(destination)
    except OSError as error:
        raise InputError(f"{destination} cannot be written to: {error.strerror}.") from None


def _read(place: _Folder | _Bucket, destination: Path | Remote, name: str) -> Delivered | None:
    try:
        return Delivered.model_validate_json(place.read(name))
    except FileNotFoundError:
        return None
    except ValidationError:
        raise InputError(f"{destination} has a {name} that is not bikecast's, and is left as it is.") from None


def _put_tables(place: _Folder | _Bucket, folder: str, tables: Mapping[str, pd.DataFrame], scratch: Path) -> list[str]:
    files = {scratch / f"{name}.{suffix}": name for name in tables for suffix in ("csv", "parquet")}
    for file, name in files.items():
        export_forecast({name: tables[name]}, file)
        place.put(file, f"{folder}/{file.name}")
    return [file.name for file in files]
