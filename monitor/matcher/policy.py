"""Which followers are likely enough to warn of, and which warnings are worth an interruption."""

from collections.abc import Collection, Container, Iterable
from math import inf

from msgspec import Struct

from alarmbus.alarm import DEFAULT_PRIORITY, Priority
from alarmbus.forecast import MIN_FOLLOWED, Pair
from alarmbus.settings.warnings import WarningSettings
from alarmcast.chances import aged, chance_of_any, notice_after_waiting, share_after
from monitor.matcher.index import ModelIndex
from monitor.matcher.open_warning import Expectation
from monitor.matcher.predictor import Moment

LOWEST_BAR = 0.25
"""By default an alarm is expected at this probability, if now is the last chance to give notice of it."""
IF_A_LATER_LEADER_WILL_TELL = 0.25
IF_IT_COMES_AT_ONCE = 0.08
"""The bar rises by up to these two, as there is then less to gain from being in doubt."""
TRUTH_BAR, NOTICE_BAR = 0.42, 0.28
"""A warning is announced at these chances: that some alarm of it comes, and that one leaves notice."""
_SECOND_LOOKS = (0.25, 1)
"""As shares of the notice: when a warning that was too soon is looked at again."""


class _Terms(Struct, gc=False):
    """What the settings make of one pair."""

    pair: Pair
    priority: Priority
    expect_at: float
    extra_if_at_once: float
    withdraw_below: float
    notice_factor: float
    """Corrects the chance of notice, if the model was fitted for another notice than the settings ask for."""


class Policy:
    def __init__(self, settings: WarningSettings) -> None:
        self._settings, self._notice_s = settings, settings.notice.total_seconds()
        default = LOWEST_BAR if settings.min_probability is None else settings.min_probability
        self.floor = min([default, *settings.min_probability_by_priority.values()])
        """No follower is expected at a lower probability."""
        self._min_lead_s = settings.min_lead.total_seconds()
        self._second_looks_ms = [round(1000 * share * self._notice_s) for share in _SECOND_LOOKS]
        self._terms: dict[int, _Terms] = {}

    def use(self, index: ModelIndex) -> None:
        self._index, self._terms = index, {}

    def expectations(self, moment: Moment, expected: Container[str]) -> Iterable[Expectation]:
        """For the followers that are likely enough, or are `expected` already."""
        found: dict[str, Expectation] = {}
        floor, known = self.floor, self._terms
        for leader_site, number, probability, notice_share, chance, peak, by_site in moment.candidates:
            if peak < floor:
                continue
            terms = known.get(number) or known.setdefault(number, self._terms_of(number))
            pair, probability = terms.pair, round(probability * 1000) / 1000
            likely = probability >= terms.expect_at + terms.extra_if_at_once * (1 - notice_share)
            if not (likely or pair.follower in expected):
                continue
            if pair.follower not in found or probability > found[pair.follower].probability:
                notice_share *= terms.notice_factor
                found[pair.follower] = Expectation(
                    pair,
                    leader_site if pair.across else None,
                    moment.time_ms,
                    probability,
                    notice_share if notice_share < 1 else 1,
                    chance,
                    by_site,
                    terms.priority,
                    likely,
                    terms.withdraw_below,
                )
        return found.values()

    def gives_notice(self, expectations: Iterable[Expectation], now_ms: int, horizon_ms: int) -> bool:
        """Whether some expected alarm is likely to come, but not before the notice has passed."""
        notice_s = self._notice_s
        if not notice_s:
            return True
        comes, leaves_notice = [], []
        for each in expectations:
            left, waited_s = each.probability, (now_ms - each.time_ms) / 1000
            if waited_s > 0:
                left = aged(left, waited_s, each.pair.delays_s[2])
            if left < each.withdraw_below:
                continue
            if waited_s > 0:
                chance = notice_after_waiting(
                    each.probability,
                    each.notice_share,
                    each.pair.delays_s,
                    waited_s,
                    notice_s,
                    horizon_ms / 1000,
                )
            else:
                chance = left * each.notice_share
            comes.append(left if left > chance else chance)
            leaves_notice.append(chance)
        return chance_of_any(leaves_notice) >= NOTICE_BAR and chance_of_any(comes) >= TRUTH_BAR

    def next_notice_ms(
        self, expectations: Collection[Expectation], now_ms: int, before_ms: int, horizon_ms: int
    ) -> int:
        """When it will give notice after all, or else `before_ms`. A late alarm may well take its time."""
        for wait_ms in self._second_looks_ms:
            if now_ms + wait_ms < before_ms and self.gives_notice(expectations, now_ms + wait_ms, horizon_ms):
                return now_ms + wait_ms
        return before_ms

    def _terms_of(self, number: int) -> _Terms:
        settings, forecast = self._settings, self._index.model.forecast
        pair = self._index.plan.pairs[number]
        priority = self._index.priorities.get(pair.follower, DEFAULT_PRIORITY)
        minimum = settings.min_probability_by_priority.get(priority, settings.min_probability)
        if minimum is None:
            expect_at = LOWEST_BAR + IF_A_LATER_LEADER_WILL_TELL * (1 - pair.last_leader)
            terms = _Terms(pair, priority, expect_at, IF_IT_COMES_AT_ONCE, LOWEST_BAR, 1)
        else:
            terms = _Terms(pair, priority, minimum, 0, minimum, 1)
        unproven = pair.followed < MIN_FOLLOWED and minimum != 0
        if unproven or pair.delays_s[1] < self._min_lead_s:
            terms.expect_at = inf
        if self._notice_s != forecast.notice_s:
            fitted = share_after(forecast.notice_s, pair.delays_s, forecast.horizon_s)
            terms.notice_factor = share_after(self._notice_s, pair.delays_s, forecast.horizon_s) / fitted
        return terms
