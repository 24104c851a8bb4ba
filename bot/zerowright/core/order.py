"""An order: what was asked for, by whom and where. It never changes once its run exists."""

from zerowright.core.model import Record
from zerowright.core.task import Task


class Repository(Record):
    id: int
    name: str
    """`owner/name` when the order was given, for people to read. Only the id outlives a rename."""
    installation: int

    def lane(self, number: int | None = None) -> str:
        return f"github:{self.id}" + (f"#{number}" if number else "")


class Thread(Record):
    """The issue or pull request on which the order was given."""

    number: int
    url: str


class Order(Record):
    task: Task
    by: str
    repository: Repository
    thread: Thread
    graph: str | None = None

    @property
    def home(self) -> str:
        """Runs with one home share a mirror and caches."""
        return self.repository.lane()
