"""What needs a person, and the doubts about new data behind most of it. This module imports no heavy library."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime

from .columns import ForecastFlag
from .records import Record
from .settings import Period


class Finding(Record):
    """Something that needs a person. The terminal, `status`, the report, the alerts and the UI all show these."""

    id: str  # The same for as long as it is the same event, so that it alerts once.
    kind: str
    seen: str
    done: str
    mend: str
    flag: ForecastFlag | None = None  # Given to the forecast's rows.
    stations: tuple[str, ...] = ()  # Those whose rows get the flag; all if empty.

    @property
    def text(self) -> str:
        return " ".join(filter(None, [self.seen, self.done, self.mend]))


def describe_refusal(number: int, reason: str) -> Finding:
    seen = f"Model version {number} was refused: {reason}."
    mend = "Undo the change, go back with `bikecast rollback`, or train with --force to use it anyway."
    return Finding(id=f"refused-{number}", kind="refused", seen=seen, done="The champion stays.", mend=mend)


def describe_staleness(counts_end: datetime, delay_days: float, expected_delay_days: float) -> Finding:
    """Both a forecast and `status` can find it."""
    return Finding(
        id=f"stale-{counts_end:%Y-%m-%dT%H}",
        kind="stale",
        seen=f"The data is stale: the counts end at {counts_end:%Y-%m-%d %H:%M}, {delay_days:,.0f} days before the "
        f"forecast starts, and `expected_delay_days` is {expected_delay_days:g}.",
        done="The forecast is made from the counts that there are.",
        mend="Add the missing export, or raise that setting if the delay is normal.",
        flag=ForecastFlag.STALE,
    )


class Doubt(Record):
    """Some counts that do not look like a continuation of the history."""

    id: str
    kind: str
    seen: str
    periods: tuple[Period, ...] = ()
    held: bool = False  # Whether the periods are kept from the model.
    rides: int = 0  # In the periods. With another number the file has been changed, and is judged anew.
    gone: tuple[str, ...] = ()  # Stations that have no counts any more.
    newcomers: tuple[str, ...] = ()  # Stations that have no other counts.
    raised: datetime | None = None  # Where the history ended when it was first seen, on the local clock.
    open: bool = True  # Once sound counts have followed, it needs nobody, although its periods stay held.


class ScreenMemory(Record):
    """What the check of new data keeps from one run to the next."""

    doubts: tuple[Doubt, ...] = ()
    accepted: tuple[Doubt, ...] = ()  # By a person, or by a later export that bore them out.
    edges: tuple[datetime, ...] = ()  # Where the history has ended before: the seams of a file that grows.

    def accept(self, ids: Collection[str]) -> ScreenMemory:
        accepted = (*self.accepted, *(doubt for doubt in self.doubts if doubt.id in ids))
        doubts = tuple(doubt for doubt in self.doubts if doubt.id not in ids)
        return ScreenMemory(doubts=doubts, accepted=accepted, edges=self.edges)


@dataclass(frozen=True)
class Export:
    """One sheet of the history, and its span on the local clock."""

    name: str
    start: datetime
    end: datetime
    cut_off: bool = False  # Whether it ends in the middle of a row.
    in_order: bool = False  # Whether its rows run forward in time. Known only if it is cut off.
    overrules: str | None = None  # An export whose counts for the same steps are far from these.


@dataclass(frozen=True)
class Continuation:
    """How a history stands to the one that the champion learnt from. Times are on the local clock."""

    known_end: datetime
    unseen_start: datetime  # Earlier than that, if counts were rewritten.
    loss: str | None = None  # How it has shrunk, as a clause.
    whole: bool = True  # False for newer counts alone, which cannot show a loss.


@dataclass(frozen=True)
class Screening:
    """What the check of new data has concluded."""

    memory: ScreenMemory
    shut: tuple[str, ...] = ()  # Stations to forecast as closed.
    objection: str | None = None  # Why a model of this history must not replace the champion, as a clause.

    @property
    def holds(self) -> tuple[Doubt, ...]:
        """Without what may change while the counts do not."""
        held = (doubt for doubt in self.memory.doubts if doubt.held)
        return tuple(doubt.model_copy(update={"raised": None, "open": False, "seen": ""}) for doubt in held)

    @property
    def explained(self) -> tuple[Period, ...]:
        """Those of the released doubts that were once a finding."""
        return tuple(period for doubt in self.memory.accepted if doubt.raised for period in doubt.periods)
