"""Checking the counts that the champion has not seen. To add a check, list it in `CHECKS`.

Counts that fail one are flagged, so that they set no level, and the gate refuses a model that learnt from them.
"""

import pandas as pd

from ...schemas.columns import CountFlag
from ...schemas.records import DataCheck
from ..models.base import DemandModel
from .history_match import find_unseen_start
from .shape_check import check_shape

# Each takes the champion, Features, Target and the time from which the counts are new, and gives a DataCheck.
# One that fails must list its `suspect_steps`.
CHECKS = (check_shape,)


def check_new_counts(
    champion: DemandModel, known: pd.DataFrame, features: pd.DataFrame, target: pd.DataFrame
) -> DataCheck:
    """All checks as one result, which gives the reasons of those that fail. `known` is what the champion learnt."""
    since = find_unseen_start(known, target)
    results = [check(champion, features, target, since) for check in CHECKS]
    failed = [result for result in results if not result.sound]
    assert all(result.suspect_steps for result in failed), "a check that fails must list its suspect steps"
    reason = "; ".join(result.reason for result in failed or results)
    return DataCheck(not failed, reason, tuple(step for result in failed for step in result.suspect_steps))


def flag_suspect(target: pd.DataFrame, check: DataCheck) -> pd.DataFrame:
    """The Target with the suspect steps flagged SUSPECT. It replaces DEAD, which a fit would ignore, but no other."""
    flag = target["flag"].cat.set_categories([flag.value for flag in CountFlag])
    suspect = target["datetime"].isin(check.suspect_steps) & flag.isin([CountFlag.NONE.value, CountFlag.DEAD.value])
    return target.assign(flag=flag.mask(suspect, CountFlag.SUSPECT.value))
