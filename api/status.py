"""The stages `status`, `expose`, `stock` and `plan`, in memory."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial

import pandas as pd

from ..forecasting.availability import measure_availability
from ..forecasting.expose import expose_counts
from ..forecasting.recent_flows import recall_flows
from ..planning.plan import Plans, make_plans
from ..schemas.records import Span
from ..schemas.settings import InputSettings
from ..schemas.status import StatusHistory
from ..sources.counts.history import History
from ..sources.files.frames import InputFile
from ..sources.status.in_memory import keep, read_status
from ..sources.status.linking import join_availability
from ..sources.status.stock import describe_old_status, pick_stock
from .inputs import log_notes, warn_of


@dataclass(frozen=True)
class WithStatus:
    tables: History  # With the stations' capacities, and the counts' time with a bike and a dock.
    status: StatusHistory[pd.DataFrame] | None
    as_of: datetime | None

    def plan(
        self, first_days: pd.DataFrame | None, target: pd.DataFrame, span: Span, gap_days: int = 0
    ) -> Plans | None:
        if first_days is None:
            return None
        origins = list(first_days["origin"].unique())
        stock = self.status and pick_stock(self.status, keep, span, origins, bool(self.as_of))
        if self.status and stock is None:
            warn_of((describe_old_status(self.status, origins[-1], span.zone),))
        plans = make_plans(first_days, self.tables.stations, stock, partial(recall_flows, target, gap_days), self.as_of)
        log_notes((), plans.cautions if plans and len(origins) == 1 else ())
        return plans


@dataclass(frozen=True)
class StatusInputs:
    listing: InputFile | None
    files: Sequence[InputFile]

    def add_to(self, tables: History, span: Span, settings: InputSettings, as_of: datetime | None = None) -> WithStatus:
        if not (self.listing or self.files):
            return WithStatus(tables, None, as_of)
        known = tables.stations, tables.station_map, span
        linked = read_status(*known, self.listing, self.files, settings, as_of, measure_availability)
        log_notes(linked.notes, linked.cautions)
        tables = replace(tables, stations=linked.stations)
        if linked.status and (availability := join_availability(linked.status, keep, span)) is not None:
            exposed = expose_counts(tables.counts, availability)
            log_notes(exposed.notes)
            warn_of(exposed.findings)
            tables = replace(tables, counts=exposed.counts)
        return WithStatus(tables, linked.status, as_of)
