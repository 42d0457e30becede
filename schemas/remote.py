"""Places beyond the machine's own files: web addresses, buckets and databases. Their secrets are never shown."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import unquote

from pydantic import BaseModel, ConfigDict, Field, PlainValidator, SecretStr

URL = re.compile(r"(?P<scheme>[a-z][\w+.-]+)://(?:(?P<login>[^/?#]*)@)?(?P<host>[^/?#]*)(?P<rest>.*)", re.I | re.S)
HOSTS = re.compile(r"(?:(?:[\w.%-]*|\[[\w:.%]+\])(?::\d+)?)")
SECRET_PARAMETER = re.compile(r"[?&;][^=&]*(?:pass|pwd|secret|token|key|sig|auth|cred|connect)[^=&]*=([^&]+)", re.I)
READING_QUERY = re.compile(r"(?:\s|\(|--[^\n]*\n|/\*.*?\*/)*+(?:select|with|table|values)\b", re.I | re.S)
MIN_SECRET_CHARACTERS = 4  # Shorter ones cannot be taken out of a text without spoiling it.
Kind = Literal["web", "bucket", "database"]
KINDS: dict[str, Kind] = {"http": "web", "https": "web", "s3": "bucket"}
KEYS: dict[Kind, set[str]] = {
    "web": set(),
    "bucket": {"endpoint_url", "key", "secret", "anon"},
    "database": {"query", "prefix"},
}


class Remote(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", hide_input_in_errors=True)

    url: SecretStr
    query: str | None = None  # Of a database that is a source.
    prefix: str = Field(default="bikecast_", pattern=r"^[a-z_][a-z0-9_]{0,40}$")  # Of a destination's tables.
    # A bucket's, as s3fs names them. Unset, they come from AWS's variables and files.
    endpoint_url: str | None = None
    key: SecretStr | None = None
    secret: SecretStr | None = None
    anon: bool = False

    @property
    def parts(self) -> re.Match[str]:
        parts = URL.fullmatch(self.url.get_secret_value())
        assert parts
        return parts

    @property
    def kind(self) -> Kind:
        return KINDS.get(self.parts["scheme"].lower(), "database")

    @property
    def database_file(self) -> Path | None:
        is_file = self.parts["scheme"].lower().startswith("sqlite")
        return Path(unquote(self.parts["rest"][1:].partition("?")[0])) if is_file else None

    def __str__(self) -> str:
        return mask_url(self.url.get_secret_value())

    def list_secrets(self) -> list[str]:
        """The longest first, so that none is left in part."""
        user, _, password = (self.parts["login"] or "").partition(":")
        found = [password or (user if self.kind == "web" else ""), *SECRET_PARAMETER.findall(self.parts["rest"])]
        found += [self.parts["rest"].partition("?")[2]] if self.kind == "web" else []
        found += [secret.get_secret_value() for secret in (self.key, self.secret) if secret]
        forms = {form for secret in found for form in (secret, unquote(secret)) if len(form) >= MIN_SECRET_CHARACTERS}
        return sorted(forms, key=len, reverse=True)

    def anchor(self, folder: Path) -> Remote:
        """A relative path to a SQLite file starts at `folder`."""
        if not (file := self.database_file) or file.is_absolute():
            return self
        path = re.sub("[%?]", lambda sign: f"%{ord(sign[0]):X}", (folder / file.expanduser()).as_posix())
        _, mark, options = self.parts["rest"].partition("?")
        return self.model_copy(update={"url": SecretStr(f"{self.parts['scheme']}:///{path}{mark}{options}")})

    def reveal(self) -> str | dict[str, Any]:
        """As a settings file has it."""
        values = self.model_dump(exclude_defaults=True)
        values = {
            name: value.get_secret_value() if isinstance(value, SecretStr) else value for name, value in values.items()
        }
        return values if len(values) > 1 else values["url"]


def is_url(value: object) -> bool:
    return isinstance(value, str) and bool(URL.match(value))


def mask_url(text: str) -> str:
    """Without its login and parameters. Any other text stays as it is.

    >>> mask_url("https://ann:s3cret@example.org/trips.csv?signature=a@b")
    'https://***@example.org/trips.csv?***'
    """
    if not (parts := URL.search(text)):
        return text
    start = text[: parts.end("scheme")]
    if not _is_well_formed(parts):
        return f"{start}://***"
    rest = parts["rest"] if parts["scheme"].lower() == "s3" else re.sub(r"(?s)([?#]).*", r"\1***", parts["rest"])
    return f"{start}://{'***@' * (parts['login'] is not None)}{parts['host']}{rest}"


def _is_well_formed(parts: re.Match[str]) -> bool:
    """A password with a bare / or @ would be taken for the host, and shown as that."""
    is_server = parts["scheme"].lower() not in KINDS and parts["host"]
    return bool(HOSTS.fullmatch(parts["host"])) and not (is_server and "@" in (parts["login"] or "") + parts["rest"])


def _read_place(value: Any) -> Path | Remote:
    text = value.get_secret_value() if isinstance(value, SecretStr) else value
    if isinstance(text, str | Path) and not is_url(text):
        return Path(text)
    if not isinstance(text, str | dict | Remote):
        raise ValueError("give a path, a URL, or a table with a `url`")
    remote = Remote.model_validate({"url": text} if isinstance(text, str) else text)
    if not is_url(remote.url.get_secret_value()):
        raise ValueError("its `url` must start like https://, s3:// or postgresql://")
    if not _is_well_formed(remote.parts):
        raise ValueError("the URL is not well formed. In a password, write @ as %40, / as %2F, ? as %3F and # as %23")
    if remote.kind != "database" and not remote.parts["host"]:
        raise ValueError("the URL names no host or bucket")
    if remote.kind == "bucket" and remote.parts["login"]:
        raise ValueError("a bucket's keys go in `key` and `secret`, or in AWS's variables, and not in its URL")
    if remote.database_file in (Path(), Path(":memory:")):
        raise ValueError("name the database's file, as in sqlite:///bikes.db")
    if odd := remote.model_dump(exclude_defaults=True).keys() - {"url", *KEYS[remote.kind]}:
        raise ValueError(f"`{min(odd)}` does not go with {remote.parts['scheme']}://")
    return remote


def _read_source(value: Any) -> Path | Remote:
    source = _read_place(value)
    if isinstance(source, Remote) and source.kind == "database" and not READING_QUERY.match(source.query or ""):
        raise ValueError(
            "a source is a path, an https://, http:// or s3:// URL, or a database with a query that only reads, "
            'as in { url = "postgresql://host/bikes", query = "SELECT * FROM trips" }'
        )
    return source


def _read_destination(value: Any) -> Path | Remote:
    destination = _read_place(value)
    if isinstance(destination, Remote) and (destination.kind == "web" or destination.query):
        raise ValueError("a destination is a folder, an s3:// URL, or the URL of a database without a query")
    return destination


def _read_local(value: Any) -> Path:
    text = value.get_secret_value() if isinstance(value, SecretStr) else value
    if not isinstance(text, str | Path) or re.match(r"(https?|s3):[/\\]", str(text), re.I):  # A Path keeps one slash.
        raise ValueError("give a path. Only `history`, `weather`, `status` and `stations` take URLs")
    return Path(text)


LocalPath = Annotated[Path, PlainValidator(_read_local)]
Source = Annotated[Path | Remote, PlainValidator(_read_source)]
Destination = Annotated[Path | Remote, PlainValidator(_read_destination)]
