"""Repairing weather, and flagging the counts that must not be learnt from. A repair rule goes in `rules.py`."""
