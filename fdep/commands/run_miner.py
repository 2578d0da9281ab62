from typing import TYPE_CHECKING, Annotated

from typer import Option

from fdep.commands.options import KAFKA, MINING, REDIS, SCHEDULE, SERVICE, WARNING, with_settings
from fdep.commands.terminal import progress

if TYPE_CHECKING:
    from alarmbus.settings import Settings


_SHAPE_THE_MODEL = tuple(flag for flag in WARNING if flag.name in ("--horizon", "--notice"))


@with_settings(SERVICE, KAFKA, REDIS, MINING, SCHEDULE, _SHAPE_THE_MODEL)
def run_miner(
    settings: "Settings",
    once: Annotated[bool, Option("--once", help="Catch up with the topic, mine, publish and exit.")] = False,
) -> None:
    """Keep the window of alarms in Redis, and mine it on schedule."""
    from alarmbus.kafka.consumer import AlarmConsumer
    from alarmbus.service import running
    from alarmbus.text import counted
    from alarmsources.messages import decoder_for
    from miner.service import MinerService

    # A single run may share its host with the service, so it takes a port only if given one.
    listen = not once or settings.service.port is not None
    with (
        running("miner", settings.service, listen) as service,
        AlarmConsumer(settings, service, decoder_for, join=not once) as consumer,
    ):
        miner = MinerService(settings, service, consumer, once)
        if once:
            with progress("Reading the topic", 1) as done:
                miner.catch_up(done)
            with progress("Mining"):
                edition = miner.mine_once()
            groups, activations = counted(edition.groups, "group"), counted(edition.activations, "activation")
            print(f"Model {edition.version}: {groups} from {activations}.")
        else:
            miner.run()
