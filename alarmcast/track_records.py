"""How the cases of one situation have turned out. A new case fades the earlier ones."""

import numpy as np

from alarmcast.compiling import compilable
from alarmcast.tables import Row, Table, row_for

TRACK_RECORD = np.dtype(
    [
        ("key", "<i8"),
        ("cases", "<f4"),
        ("followed", "<f4"),
        ("with_notice", "<f4"),  # Those that were followed, but not before the notice had passed.
        ("as_last_leader", "<f4"),  # Those followed with no later leader, or none that left notice.
        ("log_delay", "<f4"),  # The sum of ln(1 + the delay in seconds).
    ],
    align=True,
)


@compilable
def count_case(table: Table, key: int, memory: float, case: Row, log_delay: float, notice_ms: int) -> None:
    """`memory` is the share of the earlier cases that is kept."""
    record, came = row_for(table, key), case.delay_ms > 0
    record.key = key
    record.cases = record.cases * memory + 1
    record.followed = record.followed * memory + came
    record.with_notice = record.with_notice * memory + (came and case.delay_ms >= notice_ms)
    record.as_last_leader = record.as_last_leader * memory + case.was_last
    record.log_delay = record.log_delay * memory + log_delay
