"""Know, or ask: a sheet whose meaning is not known is read on trial, and the user is shown that reading to confirm."""

import shlex
from collections.abc import Callable

from ...schemas.errors import InputError, UnclearInputError
from ...schemas.settings import InputSettings
from ..files.frames import InputFile
from ..files.sheets import Sheet
from ..files.unpack import open_sheets
from ..parsing.dates import DayOrderError
from .catalogue import Headers
from .proposal import propose_reading
from .roles import FileKind, MisreadError, list_given

type Reader[T] = Callable[[Sheet, InputSettings], T]
MOST_TRIALS = 4  # The columns, then the units, then a column that is still impossible.


def read_sheets[T](
    path: InputFile, settings: InputSettings, read: Callable[[Sheet], T]
) -> tuple[list[T], tuple[str, ...]]:
    """What each sheet gives, and a note on each that is passed over, as it is no such table and another one is."""
    found, others = [], []
    with open_sheets(path, settings.encoding) as sheets:
        for sheet in sheets:
            try:
                found.append(read(sheet))
            except MisreadError as error:
                others.append(error)
    if not found:
        raise others[0]
    return found, tuple(f"passed over {str(error).split('. ')[0]}" for error in others)


def read_or_ask[T](
    sheet: Sheet, settings: InputSettings, kind: FileKind, read: Reader[T], show: Callable[[T], str]
) -> T:
    """Raises UnclearInputError only with settings that were seen to work, and MisreadError if there is no table."""
    doubts: list[str] = []
    changes: dict[str, dict[str, str]] = {"columns": {}, "only": {}, "units": {}}
    proposal = None
    for _ in range(MOST_TRIALS):
        trial = settings.model_copy(update={name: getattr(settings, name) | changes[name] for name in changes})
        try:
            result = read(sheet, trial)
        except MisreadError as error:
            if proposal or not (proposal := propose_reading(sheet, settings, kind)) or not proposal.columns:
                causes = dict.fromkeys([*doubts[:1], f"{error}."])
                raise (InputError if proposal else MisreadError)(_explain(sheet, " ".join(causes), kind)) from None
            doubts += [f"{error}.", proposal.summary]
            changes["columns"] |= _keep_given(sheet, settings, proposal.columns)
            changes["only"] |= proposal.only
        except UnclearInputError as error:
            doubts.append(error.doubt)
            changes = {name: pairs | error.settings.get(name, {}) for name, pairs in changes.items()}
        except InputError as error:
            if not doubts:
                raise
            lines = [*doubts, f"That takes {shlex.join(UnclearInputError('', changes).suggested)}, but:", str(error)]
            raise (DayOrderError if isinstance(error, DayOrderError) else InputError)("\n".join(lines)) from None
        else:
            if doubts:
                raise UnclearInputError("\n".join([*doubts, show(result)]), {k: v for k, v in changes.items() if v})
            return result
    raise InputError(_explain(sheet, doubts[0], kind))


def _keep_given(sheet: Sheet, settings: InputSettings, proposed: dict[str, str]) -> dict[str, str]:
    """The proposed columns. A name that the settings give for other files stays, and one that misleads here goes."""
    given, headers = list_given(settings), Headers(sheet.header)
    columns = {role: "" for role in ("start", "count") if headers.match(given.get(role, ""))} | proposed
    elsewhere = {role: name for role, name in given.items() if name and not headers.match(name)}
    return {role: "|".join(filter(None, [elsewhere.get(role), name])) for role, name in columns.items()}


def _explain(sheet: Sheet, cause: str, kind: FileKind) -> str:
    mend = "count=NAME, or --column start=NAME for a row for each trip" if kind == "history" else "temp=NAME"
    mend += ". Times that are not recognised need --date-format" * ("`datetime`" in cause)
    return f"{cause} {sheet.list_columns()}\nName the columns, as in --column datetime=NAME --column {mend}."
