"""Clients for buckets and databases, and their faults in words that hold no secret."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from ...schemas.errors import InputError, UnreachableError
from ...schemas.remote import Remote

if TYPE_CHECKING:
    from sqlalchemy import Connection

CONNECT_SECONDS = 10
SILENCE_SECONDS = 60  # How long a server may say nothing in the middle of a transfer, or keep a table locked.
CAUSE_CHARACTERS = 300
EXTRAS = {"s3fs": "s3", "psycopg": "postgres"}


@contextmanager
def explaining(remote: Remote, down: tuple[type[Exception], ...] = ()) -> Iterator[None]:
    """Faults of the kinds `down` may pass, and are tried again. Libraries quote URLs, so their errors end here."""
    try:
        yield
    except InputError, UnreachableError:
        raise
    except ModuleNotFoundError as error:
        wanted = f'".[{EXTRAS[error.name]}]"` in bikecast\'s folder' if error.name in EXTRAS else f"{error.name}`"
        raise InputError(f"{remote} needs a driver. Run `pip install {wanted}.") from None
    except Exception as error:
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise
        cause = str(getattr(error, "orig", None) or error).strip().partition("\n")[0] or type(error).__name__
        for secret in remote.list_secrets():
            cause = cause.replace(secret, "***")
        cause = cause[:CAUSE_CHARACTERS].rstrip(".")
        if isinstance(error, down) or getattr(error, "connection_invalidated", False):
            raise UnreachableError(f"{remote} cannot be reached: {cause}.") from None
        raise InputError(f"{remote}: {cause}.") from None


@contextmanager
def open_bucket(remote: Remote) -> Iterator[tuple[Any, str]]:
    """fsspec's file system, and the path in it."""
    with explaining(remote):
        from s3fs import S3FileSystem
    from botocore import exceptions

    key, secret = (value and value.get_secret_value() for value in (remote.key, remote.secret))
    # s3fs tries five times by itself, and would remember listings from one run to the next.
    config = {"connect_timeout": CONNECT_SECONDS, "read_timeout": SILENCE_SECONDS, "retries": {"max_attempts": 0}}
    options = {"config_kwargs": config, "use_listings_cache": False, "skip_instance_cache": True}
    with explaining(remote, (exceptions.ConnectionError, exceptions.HTTPClientError, OSError)):
        try:
            files = S3FileSystem(remote.anon, remote.endpoint_url, key, secret, **options)
            yield files, (remote.parts["host"] + remote.parts["rest"]).rstrip("/")
        except (PermissionError, exceptions.NoCredentialsError) as error:
            mend = "Check `key` and `secret`, or AWS's variables. A public bucket needs `anon = true`"
            raise ValueError(f"{str(error).rstrip('.')}. {mend}") from None
        except FileNotFoundError:
            raise ValueError("there is no such bucket or object") from None


@contextmanager
def open_database(remote: Remote, seconds: float) -> Iterator[Connection]:
    """A transaction, which is rolled back unless the caller commits it. No statement may take longer than `seconds`."""
    from sqlalchemy import NullPool, create_engine, exc, make_url

    with explaining(remote, (exc.OperationalError,)):
        url = make_url(remote.url.get_secret_value())
        url = url.set(drivername="postgresql") if url.drivername == "postgres" else url  # As hosts hand it out.
        is_postgres = url.get_backend_name() == "postgresql"
        if is_postgres:
            url = url.set(query={"connect_timeout": str(CONNECT_SECONDS), **url.query})
        connection = create_engine(url, poolclass=NullPool, hide_parameters=True).connect()
    with explaining(remote), connection:
        if is_postgres:
            connection.exec_driver_sql(f"SET LOCAL statement_timeout = {1000 * seconds:.0f}")
            connection.exec_driver_sql(f"SET LOCAL lock_timeout = {1000 * SILENCE_SECONDS}")
        yield connection
