from datetime import datetime

from ..runtime.stage import current_task, stage
from ..schemas.findings import Finding
from ..schemas.tables import Stock
from ..sources.status.stock import describe_old_status, pick_stock
from ..store.files import Table
from ..store.results import Ingested


def take_stock(history: Ingested, origins: tuple[datetime, ...], as_of: datetime | None) -> Table[Stock] | None:
    """For each origin and station, the report to start from. None if there is no status, or none is recent."""
    return _take_stock(history, origins, as_of is not None) if history.status else None


def list_stock_findings(history: Ingested, stock: Table[Stock] | None, origin: datetime) -> tuple[Finding, ...]:
    """Why a forecast has no stock although it has a status, unless a finding has said so."""
    if stock or not history.status or any(finding.kind == "status" for finding in history.findings):
        return ()
    return (describe_old_status(history.status, origin, history.zone),)


@stage("stock", outputs=("stock",))
def _take_stock(history: Ingested, origins: tuple[datetime, ...], has_as_of: bool) -> Table[Stock] | None:
    task = current_task()
    stock = history.status and pick_stock(history.status, task.tables.read, history.span, origins, has_as_of)
    if stock is None:
        task.warn("no report lies within two hours of a forecast's start, so there is no stock")
        return None
    if len(origins) == 1:
        task.log(
            f"{stock['bikes'].sum():,} bikes at {len(stock):,} stations, by {stock['datetime'].max():%Y-%m-%d %H:%M}"
        )
    else:
        task.log(f"{stock['origin'].nunique():,} of {len(origins):,} origins have a recent status")
    return task.tables.write("stock", stock, Stock)
