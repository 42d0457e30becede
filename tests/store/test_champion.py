from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest
from bikecast.schemas.errors import DamagedWorkspaceError, InputError
from bikecast.schemas.records import Verdict
from bikecast.schemas.settings import Settings, TrainingSettings
from bikecast.schemas.tables import Counts
from bikecast.store import champion as policy
from bikecast.store import models
from bikecast.store.formats import create_workspace
from bikecast.store.journal import Changes
from bikecast.store.tables import TableStore
from cities import make_city


@pytest.fixture
def workspace(folder):
    return create_workspace(folder / "workspace")


def store_history(workspace, days):
    table, start = TableStore(workspace).write("counts", make_city(days).counts, Counts), datetime(2023, 3, 6)
    return models.StoredHistory(start, start + timedelta(days), None, False, table, table, table)


def add_version(workspace, identity="a", promoted=True):
    history, number = store_history(workspace, 2), models.next_number(workspace)
    code, table = policy.fingerprint_model_code(), history.counts
    model = models.Model(table, code, {"agility": 1.0}, TrainingSettings(), history, table, None)
    facts = {"lineage": 1, "created": datetime.now(UTC), "run_id": "r", "fingerprint": identity, "inputs": {}}
    changes = Changes(workspace)
    verdict = Verdict(promoted=promoted, reason="")
    models.keep_version(workspace, changes, models.Version(number=number, verdict=verdict, model=model, **facts))
    changes.commit()
    return models.list_versions(workspace)[-1]


def test_a_forecast_needs_a_champion_whose_tables_are_intact(workspace):
    with pytest.raises(InputError, match="no model"):
        policy.require_champion(workspace)
    champion = add_version(workspace)
    assert policy.require_champion(workspace) == champion
    workspace.locate(champion.model.history.weather).write_bytes(b"cut")
    with pytest.raises(DamagedWorkspaceError, match="0001"):
        policy.require_champion(workspace)


@pytest.mark.parametrize(("days", "new", "later"), [(1, True, True), (2, False, False), (3, True, False)])
def test_counts_are_compared_with_those_that_the_champion_learnt(workspace, days, new, later):
    champion, history = add_version(workspace), store_history(workspace, days)
    assert policy.has_new_counts(workspace, champion, history) == new
    assert policy.has_seen_later_counts(champion, history, history.end) == later


def test_only_params_that_tuning_chose_are_challenged(workspace):
    champion = add_version(workspace)
    assert policy.is_challenged(champion, Settings(country="US"), {"agility": 2.0})
    assert not policy.is_challenged(champion, Settings(), {"agility": 1.0})
    assert not policy.is_challenged(champion, Settings(params={"agility": 2.0}), {"agility": 2.0})


def test_what_the_user_changed_is_compared(workspace):
    champion, same = add_version(workspace), {"agility": 1.0}
    changes = [{"recipe": "forest"}, {"params": same}, {"country": "US"}]
    assert all(policy.needs_comparison(champion, Settings(**change), same) for change in changes)
    assert policy.needs_comparison(champion, Settings(search="grid"), {"agility": 2.0})
    assert not policy.needs_comparison(champion, Settings(search="grid", horizon=24), same)


def test_a_model_of_other_code_or_with_a_damaged_file_is_refitted(workspace):
    champion = add_version(workspace)
    assert policy.find_refit_reason(workspace, champion) is None
    older = champion.model_copy(update={"model": replace(champion.model, code="older")})
    assert "other versions" in policy.find_refit_reason(workspace, older)
    workspace.locate(champion.model.file).unlink()
    assert "damaged or missing" in policy.find_refit_reason(workspace, champion)


def test_a_refusal_and_a_rollback_hold_for_the_same_model_until_it_is_forced(workspace):
    champion, refused, _ = add_version(workspace), add_version(workspace, "b", False), add_version(workspace, "c")
    models.roll_back(workspace, 1)
    refusal = refused.verdict
    same = {name: policy.find_same_version(workspace, champion, name, refusal, force=False) for name in "abcd"}
    assert (same["a"], same["b"], same["d"]) == (champion, refused, None)
    assert (same["c"].verdict.promoted, "rolled back" in same["c"].verdict.reason) == (False, True)
    assert policy.find_same_version(workspace, champion, "b", refusal, force=True) is None
    assert policy.find_same_version(workspace, champion, "b", champion.verdict, force=False) is None
