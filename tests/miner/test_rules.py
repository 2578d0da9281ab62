from math import inf, log10

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mlxtend.frequent_patterns import apriori, association_rules

from alarmbus.errors import FdepError
from alarmbus.settings import Settings
from alarmbus.times import DAY_MS, iso
from miner.measures import Measure, RuleCounts
from miner.rules import find_rules
from tests.support.plants import INTERVAL_MS, TODAY_MS, at, log_of, random_alarms


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("seed", range(6))
def test_rules_and_shared_measures_agree_with_mlxtend(seed):
    alarms = [each for each in random_alarms(seed) + random_alarms(seed + 9) if each.site == "north"]
    table = pd.crosstab(
        [each.time_ms // INTERVAL_MS for each in alarms], pd.Series(each.name for each in alarms)
    )
    table = table.reindex(range(table.index.min(), table.index.max() + 1), fill_value=0) > 0
    theirs = association_rules(
        apriori(table, 0.051, use_colnames=True), metric="confidence", min_threshold=0.31
    )
    ours = find_rules(log_of(alarms), Settings(), min_support=0.051, min_confidence=0.31).rules
    by_sides = {(frozenset(rule.antecedent), frozenset(rule.consequent)): rule for rule in ours}

    assert len(by_sides) == len(theirs) > 0
    for row in theirs.to_dict("records"):
        rule = by_sides[row["antecedents"], row["consequents"]]
        support, x, y = row["support"], row["antecedent support"], row["consequent support"]
        assert (rule.support, rule.confidence, rule.lift) == pytest.approx(
            (support, row["confidence"], row["lift"])
        )
        assert rule.cosine == pytest.approx((support * row["lift"]) ** 0.5)
        assert rule.interestingness == pytest.approx(support / x * support / y * (1 - support))
        assert rule.laplace == pytest.approx((support * len(table) + 1) / (x * len(table) + 2))
        # mlxtend has only the positive side of the certainty factor.
        certainty = row["certainty"] if row["lift"] >= 1 else row["lift"] - 1
        assert rule.certainty_factor == pytest.approx(certainty)
        if len(rule.antecedent + rule.consequent) == 2:
            assert rule.log10_i_x == pytest.approx(log10(row["lift"]))


@settings(derandomize=True, database=None, deadline=None)
@given(*[st.integers(0, 50)] * 4)
def test_the_dependence_factor_has_its_proved_properties(both, only_x, only_y, neither):
    def df(both, only_x, only_y, neither):
        return RuleCounts(
            both, both + only_x, both + only_y, both + only_x + only_y + neither
        ).dependence_factor

    factor = df(both, only_x, only_y, neither)
    assert -1 <= factor <= 1
    assert df(both, only_y, only_x, neither) == pytest.approx(factor)
    assert df(neither, only_y, only_x, both) == pytest.approx(factor)
    assert df(only_x, both, neither, only_y) == pytest.approx(-factor)
    assert df(only_y, neither, both, only_x) == pytest.approx(-factor)
    assert (factor == 0) == (both * neither == only_x * only_y)
    assert (factor == 1) == (both * neither > 0 == only_x * only_y)


def test_four_alarms_give_fifty_rules():
    found = find_rules(log_of(at(0, *"ABCD")), Settings(mining={"min_count": 1}))
    assert (found.total, found.max_size) == (50, None)


@pytest.mark.parametrize("measure", Measure)
def test_rules_can_be_ranked_by_any_measure(measure):
    log, chosen = log_of(random_alarms(3)), Settings(mining={"alpha": 0.3, "min_count": 2})
    rules = find_rules(log, chosen, rank_by=measure).rules
    values = [getattr(rule, measure if hasattr(rule, measure) else f"log10_{measure}") for rule in rules]
    assert values == sorted(values, reverse=True)
    assert values[0] > values[-1]
    assert find_rules(log, chosen, rank_by=measure, top=3).rules == rules[:3]
    assert any(rule.log10_i_fdep == -inf < rule.log10_i_x for rule in rules)


def test_a_flood_stops_at_the_size_that_fits_or_is_refused():
    log, chosen = log_of(at(0, *map(str, range(200)))), Settings(mining={"min_count": 1})
    found = find_rules(log, chosen, top=1)
    assert (found.max_size, found.total) == (2, 200 * 199)
    with pytest.raises(FdepError, match="limit of 500,000 rules"):
        find_rules(log, chosen, max_size=3)


TOMORROW = {"start": iso(TODAY_MS + DAY_MS), "end": iso(TODAY_MS + 2 * DAY_MS)}


@pytest.mark.parametrize(
    ("sections", "count"),
    [
        ({}, 2),
        ({"maintenance": {"periods": [TOMORROW]}}, 1),
        ({"maintenance": {"periods": [TOMORROW | {"alarms": ["OLD"]}]}}, 1),
        ({"maintenance": {"while_active": [{"alarm": "KEY"}]}}, 1),
        ({"mining": {"exclude_periods": [TOMORROW | {"alarms": ["OLD"]}]}}, 1),
        ({"mining": {"exclude_alarms": ["OLD"]}}, None),
    ],
)
def test_rules_come_from_what_would_be_mined_under_old_names_and_new(sections, count):
    log = log_of(at(0, "OLD", "B"), at(80_000, "KEY"), at(90_000, "NEW", "B"))
    mining = {"min_count": 1, **sections.get("mining", {})}
    found = find_rules(log, Settings(**sections | {"mining": mining, "source": {"aliases": {"OLD": "NEW"}}}))
    counts = {(*rule.antecedent, *rule.consequent): rule.count for rule in found.rules}
    assert counts.get(("NEW", "B")) == count
