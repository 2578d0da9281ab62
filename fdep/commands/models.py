from typing import TYPE_CHECKING, Annotated

from typer import Option

from alarmbus.errors import FdepError
from alarmbus.times import iso
from fdep.commands.options import REDIS, AsJson, with_settings

if TYPE_CHECKING:
    from alarmbus.settings import Settings


@with_settings(REDIS)
def models(
    settings: "Settings",
    use: Annotated[
        int | None, Option("--use", metavar="VERSION", help="Go back to this model, and stop mining.")
    ] = None,
    resume: Annotated[bool, Option("--resume", help="Let mining replace the model again.")] = False,
    show: Annotated[int | None, Option("--show", metavar="VERSION", help="Print this model as JSON.")] = None,
    as_json: AsJson = False,
) -> None:
    """List the models kept in Redis, or go back to one."""
    import msgspec

    from alarmbus.redis.client import Store
    from alarmbus.redis.models import Models

    if [use is not None, resume, show is not None].count(True) > 1:
        raise FdepError("give only one of --use, --resume and --show")
    kept = Models(Store(settings.redis))
    if show is not None:
        print(msgspec.json.encode(kept.get(show)).decode())
        return
    if use is not None:
        kept.hold(use)
    resumed = resume and kept.resume()

    head, editions = kept.head(), kept.editions()
    if as_json:
        rows = [
            {
                "version": each.version,
                "published": iso(each.published_ms),
                "groups": each.groups,
                "activations": each.activations,
            }
            for each in editions
        ]
        listing = {"in_use": head.version if head else None, "held": bool(head and head.held), "models": rows}
        print(msgspec.json.encode(listing).decode())
        return
    if not head:
        print("No model has been published.")
        return
    print(f"{'Version':>7}  {'Published':<20}  {'Groups':>6}  {'Activations':>11}")
    for each in editions:
        mark = "  in use" if each.version == head.version else ""
        print(
            f"{each.version:>7}  {iso(each.published_ms)[:19]}Z  {each.groups:>6,}  {each.activations:>11,}{mark}"
        )
    if head.held:
        print(f"\nModel {head.version} is held: nothing is mined until `fdep models --resume`.")
    elif resume:
        print("\nMining resumes: a running miner mines at once." if resumed else "\nNo model was held.")
