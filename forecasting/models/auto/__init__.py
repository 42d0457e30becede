"""The `auto` recipe. docs/method.md explains it; `estimator.py` is the place to start reading."""

from .estimator import SEARCH_SPACE, AutoModel

__all__ = ["SEARCH_SPACE", "AutoModel"]
