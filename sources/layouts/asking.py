"""Know, or ask: a sheet whose meaning is not known is read on trial, and the user is shown that reading to confirm."""

import shlex
from collections.abc import Callable, Iterable
from typing import TypeVar

from ...schemas.errors import InputError, UnclearInputError
from ...schemas.settings import InputSettings
from ..files.sheets import Sheet
from ..parsing.dates import DayOrderError
from .catalogue import Headers
from .proposal import Proposal, propose_reading
from .roles import FileKind, MisreadError, list_given

T = TypeVar("T")
MOST_TRIALS = 4  # The columns, then the units, then a column that is still impossible.


def read_sheets(sheets: Iterable[Sheet], read: Callable[[Sheet], T]) -> tuple[list[T], list[str]]:
    """What each sheet gives, and a note on each that is passed over, as it is no such table and another one is."""
    found, others = [], []
    for sheet in sheets:
        try:
            found.append(read(sheet))
        except MisreadError as error:
            others.append(error)
    if not found:
        raise others[0]
    return found, [f"passed over {str(error).split('. ')[0]}" for error in others]


def read_or_ask(
    sheet: Sheet,
    settings: InputSettings,
    kind: FileKind,
    read: Callable[[Sheet, InputSettings], T],
    preview: Callable[[T], str],
) -> T:
    """Raises UnclearInputError only with settings that have been seen to work, and MisreadError if there is no table."""
    doubts: list[str] = []
    changes: dict[str, dict[str, str]] = {}
    proposed = False
    for _ in range(MOST_TRIALS):
        try:
            result = read(sheet, apply_changes(settings, changes))
        except MisreadError as error:
            if proposed:
                raise InputError(
                    _explain(sheet, [doubts[0], f"{error}."][: 1 + (f"{error}." != doubts[0])], kind)
                ) from None
            proposal, proposed = propose_reading(sheet, settings, kind), True
            if not proposal:
                raise (MisreadError if proposal is None else InputError)(_explain(sheet, [f"{error}."], kind)) from None
            doubts += [f"{error}.", proposal.summary]
            changes |= {
                "columns": changes.get("columns", {}) | _keep_given(sheet, settings, proposal),
                "only": proposal.only,
            }
        except UnclearInputError as error:
            doubts.append(error.doubt)
            changes |= {name: changes.get(name, {}) | values for name, values in error.settings.items()}
        except InputError as error:
            if not doubts:
                raise
            options = shlex.join(UnclearInputError("", changes).suggested)
            lines = [*doubts, f"That takes {options}, but:", str(error)]
            raise (DayOrderError if isinstance(error, DayOrderError) else InputError)("\n".join(lines)) from None
        else:
            if doubts:
                raise UnclearInputError(
                    "\n".join([*doubts, preview(result)]), {name: pairs for name, pairs in changes.items() if pairs}
                )
            return result
    raise InputError(_explain(sheet, doubts[:1], kind))


def apply_changes(settings: InputSettings, changes: dict[str, dict[str, str]]) -> InputSettings:
    return settings.model_copy(update={name: getattr(settings, name) | pairs for name, pairs in changes.items()})


def _keep_given(sheet: Sheet, settings: InputSettings, proposal: Proposal) -> dict[str, str]:
    """The proposed columns. A name that the settings give for other files stays, and one that misleads here goes."""
    given, headers = list_given(settings), Headers(sheet.header)
    columns = {role: "" for role in ("start", "count") if headers.match(given.get(role, ""))} | proposal.columns
    elsewhere = {role: name for role, name in given.items() if name and not headers.match(name)}
    return {role: "|".join(filter(None, [elsewhere.get(role), name])) for role, name in columns.items()}


def _explain(sheet: Sheet, doubts: list[str], kind: FileKind) -> str:
    mend = "count=NAME, or --column start=NAME for a row for each trip" if kind == "history" else "temp=NAME"
    return f"{' '.join(doubts)} {sheet.list_columns()}\nName the columns, as in --column datetime=NAME --column {mend}."
