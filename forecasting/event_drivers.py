"""The events among a forecast's drivers."""

import pandas as pd

from .models.events import EVENT


def select_events(drivers: pd.DataFrame) -> pd.DataFrame:
    """Their rows of Drivers, under the names that the settings give them.

    >>> select_events(pd.DataFrame({"driver": ["temp", "event: Fair"]}))["driver"].tolist()
    ['Fair']
    """
    events = drivers[drivers["driver"].str.startswith(EVENT)]
    return events.assign(driver=events["driver"].str.removeprefix(EVENT))
