"""How quickly the console's pages load in Chromium, for a small plant and for a large one in a flood.

python -m tests.benchmarks.console FOLDER     FOLDER receives a screenshot of each page of the large plant
"""

import os
import sys
import tempfile
import time
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from random import Random
from statistics import median

from alarmbus.alarm import PRIORITIES, AlarmInfo
from alarmbus.incident_log import CauseNote, Ended
from alarmbus.redis.client import Store
from alarmbus.redis.incidents import RedisIncidentLog
from alarmbus.settings.redis import RedisSettings
from tests.benchmarks.table import Row
from tests.fdep.console.scenes import Client, RedisPlant, closed, model, now, warning
from tests.support.browser import Screens, chromium
from tests.support.incidents import incident
from tests.support.redis import RedisServer
from tests.support.system import ServiceProcess

SMALL = {"groups": 30, "open_warnings": 3, "past": 1000}
LARGE = {"groups": 1000, "open_warnings": 200, "past": 100_000}
PAGES = {
    "now": "/",
    "flood warning": "/warnings/open0",
    "groups": "/groups",
    "group search": "/groups?q=pump+cooling",
    "family": "/groups/flood",
    "history": "/history",
    "history search": "/history?q=pump+cooling&outcome=partial",
    "incidents": "/incidents",
    "incident search": "/incidents?q=pump+cooling",
    "shelved": "/shelved",
    "audit": "/audit",
}
REPEATS = 5
SYSTEMS = ("Cooling", "Power", "Cryogenics", "Vacuum", "Compressors", "Ventilation")
PARTS = ("Pump", "Fan", "Valve", "Transformer", "Heat exchanger", "Drive")
FAULTS = ("tripped", "temperature high", "pressure low", "not responding", "flow low")
DRAWN = "() => new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"


def fill(plant, groups, open_warnings, past):
    """The first 20 groups are one family of 200 alarms, and the first open warning is a flood of them.

    Each past warning has an incident, and one incident in ten has a cause.
    """
    random = Random(0)
    flood = [f"FLOOD.{number}" for number in range(200)]
    members = {f"g{number}": flood[: 105 + 5 * number] for number in range(20)}
    members |= {
        f"g{n}": [f"G{n}.{place}" for place in range(random.randint(2, 8))] for n in range(20, groups)
    }
    words = {
        alarm: AlarmInfo(
            f"{random.choice(PARTS)} {number} {random.choice(FAULTS)}",
            random.choice(PRIORITIES),
            random.choice(SYSTEMS),
        )
        for number, alarm in enumerate(
            dict.fromkeys(alarm for alarms in members.values() for alarm in alarms)
        )
    }
    plant.publish(model(members, {"flood": list(members)[:20]}, words))

    def cascade():
        group = f"g{random.randrange(20, groups)}"
        about = {
            "groups": [group],
            "site": f"Point {random.randint(1, 8)}",
            "priority": random.choice(PRIORITIES),
        }
        return members[group], about

    for first in range(0, past, 1000):
        warnings, incidents = [], []
        for number in range(first, first + 1000):
            alarms, about = cascade()
            cut, time = (
                random.randint(1, len(alarms)),
                now() - (past - number) * timedelta(minutes=5),
            )
            outcome = "confirmed" if cut == len(alarms) else "partial" if cut > 1 else "expired"
            raised = time - timedelta(seconds=random.randint(30, 1800))
            warnings.append(
                closed(
                    f"w{number}",
                    alarms[:cut],
                    outcome,
                    missed=alarms[cut:],
                    time=time,
                    raised=raised,
                    **about,
                )
            )
            incidents.append(Ended(ended := incident(alarms, raised, site=about["site"])))
            if number % 10 == 0:
                cause = f"Fault of {about['groups'][0]}"
                incidents.append(CauseNote(incident=ended.id, cause=cause, time=time, user="operator"))
        plant.tell(*warnings)
        RedisIncidentLog(plant.store).append(incidents)
    plant.tell(
        warning(
            "open0", flood[:40], flood[40:], 10, "critical", groups=["g0"], family="flood", site="Point 1"
        )
    )
    for number in range(1, open_warnings):
        alarms, about = cascade()
        plant.tell(warning(f"open{number}", alarms[:1], alarms[1:], random.randint(60, 300), **about))


@contextmanager
def running_console(size):
    with RedisServer() as redis, tempfile.TemporaryDirectory() as folder:
        plant = RedisPlant(Store(RedisSettings(url=redis.url)))
        fill(plant, **size)
        with plant.beating():
            console = ServiceProcess("console", ["--redis-url", redis.url], os.environ, Path(folder, "log"))
            try:
                yield plant, console.wait_ready()
            finally:
                console.kill()


def seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def measure(browser, size, pictures=None):
    """Medians of the time to a drawn page. A warning changes before each load, as in a flood."""
    figures = {}
    with (
        running_console(size) as (plant, console),
        Client(base_url=console.url, trust_env=False, timeout=60) as client,
        Screens(browser) as screens,
    ):
        figures["first search after a start"] = seconds(lambda: client.json("/api/history", q="pump"))
        figures["first incidents after a start"] = seconds(lambda: client.json("/api/incidents"))
        page = screens.open(console.url + "/api")

        def load(path, seq):
            page.goto("about:blank")
            plant.tell(warning("changing", seq=seq, priority="low"))
            return seconds(lambda: (page.goto(console.url + path), page.evaluate(DRAWN)))

        def arrive(name):
            plant.tell(warning(name, priority="critical", eta_s=1))
            page.wait_for_function("id => document.getElementById(id)", arg=f"warning-{name}")
            page.evaluate(DRAWN)

        def first_list(cause):
            """A new cause may change what every incident looks like, so nothing of the last page is kept."""
            (latest,) = client.json("/api/incidents", limit=1)["incidents"]
            client.put(f"/api/incidents/{latest['id']}/cause", json={"cause": cause}).raise_for_status()
            return load("/incidents", 0)

        figures["incidents, after a new cause"] = median(first_list(f"Cause {n}") for n in range(REPEATS))
        for name, path in PAGES.items():
            figures[name] = median(load(path, seq) for seq in range(REPEATS))
            if pictures:
                page.screenshot(path=pictures / f"{name.replace(' ', '-')}.png")
        page.goto(console.url)
        figures["journal to screen"] = median(seconds(lambda n=n: arrive(f"new{n}")) for n in range(REPEATS))
        figures["export of all history"] = seconds(lambda: client.get("/api/history.csv"))
    return figures


def rows(pictures=None):
    with chromium() as browser:
        small, large = measure(browser, SMALL), measure(browser, LARGE, pictures)
    for name in small:
        peer, ratio = f"small plant: {small[name]:.2f} s", f"{large[name] / small[name]:.1f}× the time"
        yield Row(f"Console, {name}", f"{large[name]:.2f} s", peer, ratio, "< 1 s" * ("export" not in name))


if __name__ == "__main__":
    print(*rows(Path(sys.argv[1])), sep="\n")
