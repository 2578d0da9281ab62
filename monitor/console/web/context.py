"""What a request handler can ask for: the console, and a person who has at least a given role."""

from collections.abc import Callable
from http import HTTPStatus
from typing import Annotated

from fastapi import Depends, Request

from alarmbus.service import Service
from alarmbus.settings.console import ConsoleSettings, Role
from monitor.console.access.gate import Gate, Person
from monitor.console.access.sessions import Sessions
from monitor.console.actions import Actions
from monitor.console.backends import Backend
from monitor.console.history import History
from monitor.console.live import Live
from monitor.console.look import environment
from monitor.console.refusal import Refusal
from monitor.console.web.assets import ASSETS
from monitor.console.web.cards import Cards


class Console:
    def __init__(self, backend: Backend, settings: ConsoleSettings, service: Service) -> None:
        self.settings = settings
        self.service = service
        self.live = Live(backend)
        self.history = History(self.live)
        self.actions = Actions(self.live, settings.max_shelf)
        self.gate = Gate(settings, Sessions(self.live))
        self.templates = environment(settings.timezone, "monitor.console.web")
        self.templates.globals |= {"assets": ASSETS, "card": Cards(self.templates).draw}


async def console_of(request: Request) -> Console:
    console: Console = request.app.state.console
    return console


TheConsole = Annotated[Console, Depends(console_of)]


def viewer(request: Request, console: TheConsole) -> Person:
    return console.gate.identify(request)


Viewer = Annotated[Person, Depends(viewer)]


def _at_least(role: Role) -> Callable[[Person], Person]:
    def check(person: Viewer) -> Person:
        if not person.may(role):
            raise Refusal(HTTPStatus.FORBIDDEN, f"This needs the role {role}, and yours is {person.role}.")
        return person

    return check


Operator = Annotated[Person, Depends(_at_least("operator"))]
Engineer = Annotated[Person, Depends(_at_least("engineer"))]
