"""The flows, which only wire tasks. Called from Python, each takes any setting as a keyword and returns its record."""

from ..runtime.defaults import keep_private

keep_private()  # Before Prefect is imported.

from .backtest import backtest  # noqa: E402
from .predict import predict  # noqa: E402
from .run import run  # noqa: E402
from .study import study  # noqa: E402
from .train import train  # noqa: E402

__all__ = ["backtest", "predict", "run", "study", "train"]
