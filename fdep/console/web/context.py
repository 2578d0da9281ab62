"""What a request handler can ask for: the console, and a person who has at least a given role."""

from collections.abc import Callable
from http import HTTPStatus
from typing import Annotated

from fastapi import Depends, Request

from alarmbus.service import Service
from alarmbus.settings import Settings
from alarmbus.settings.console import Role
from fdep.console.access.authentication import Authenticator, Person
from fdep.console.access.sessions import Sessions
from fdep.console.actions import Actions
from fdep.console.backends import Backend
from fdep.console.history import History
from fdep.console.incident_view import belonging
from fdep.console.incidents import Incidents
from fdep.console.poller import Poller
from fdep.console.refusal import Refusal
from fdep.console.timeline import warning_timeline
from fdep.console.web import inputs
from fdep.console.web.assets import ASSETS
from fdep.console.web.cards import Cards
from fdep.drawing import environment


class Console:
    def __init__(self, backend: Backend, settings: Settings, service: Service) -> None:
        self.settings = settings.console
        self.service = service
        self.poller = Poller(backend, settings)
        self.history = History(self.poller)
        self.actions = Actions(self.poller, self.history)
        self.incidents = Incidents(self.poller)
        self.sessions = Sessions(backend.sessions, self.settings.session, self.poller.failure)
        self.authenticator = Authenticator(self.settings, self.sessions)
        self.templates = environment(self.settings.timezone, "fdep.console.web")
        self.templates.globals |= {
            "assets": ASSETS,
            "limits": inputs,
            "incidents": self.incidents,
            "belonging": belonging,
            "warning_timeline": warning_timeline,
            "card": Cards(self.templates).draw,
        }


async def console_of(request: Request) -> Console:
    console: Console = request.app.state.console
    return console


TheConsole = Annotated[Console, Depends(console_of)]


def viewer(request: Request, console: TheConsole) -> Person:
    return console.authenticator.identify(request)


Viewer = Annotated[Person, Depends(viewer)]


def _at_least(role: Role) -> Callable[[Person], Person]:
    def check(person: Viewer) -> Person:
        if not person.may(role):
            raise Refusal(HTTPStatus.FORBIDDEN, f"This needs the role {role}, and yours is {person.role}.")
        return person

    return check


Operator = Annotated[Person, Depends(_at_least("operator"))]
Engineer = Annotated[Person, Depends(_at_least("engineer"))]
