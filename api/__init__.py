"""bikecast in plain Python: no workspace, no server and no Prefect."""

from .forecaster import Forecaster

__all__ = ["Forecaster"]
