"""What a handler may ask: GitHub's answers, and the ledger's memory of earlier webhooks."""

from collections.abc import Sequence

from zerowright.core.events import Event, RepositoryEvent
from zerowright.core.order import Repository
from zerowright.core.routing import E
from zerowright.engine.services import Services
from zerowright.github.repo import Repo
from zerowright.ledger import deliveries


class LiveFacts(Repo):
    def __init__(self, services: Services, event: Event) -> None:
        # An installation's events are about no one repository, and GitHub would know none by this id.
        nowhere = Repository(id=0, name="", installation=event.installation.id)
        super().__init__(services.github, event.where if isinstance(event, RepositoryEvent) else nowhere)
        self._ledger = services.ledger
        self._lane = event.lane

    def earlier(self, event: type[E]) -> Sequence[E]:
        with self._ledger.transaction() as tx:
            return [
                event.model_validate_json(payload)
                for payload in deliveries.handled(tx, self._lane, event.name)
            ]
