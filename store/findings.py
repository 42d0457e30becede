"""The findings that are open, and what the check of new data remembers. Each run that publishes renews its share."""

from typing import Literal

from pydantic import Field

from ..schemas.errors import InputError
from ..schemas.findings import Finding, ScreenMemory
from ..schemas.records import Record
from .files import read_record
from .workspace import Workspace

# A finding stays until a run looks at its topic again.
Topic = Literal["data", "training", "forecast", "delivery"]


class OpenFindings(Record):
    by_topic: dict[Topic, tuple[Finding, ...]] = Field(default={})
    memory: ScreenMemory = ScreenMemory()

    @property
    def findings(self) -> list[Finding]:
        listed = (finding for topic in sorted(self.by_topic) for finding in self.by_topic[topic])
        return list({finding.id: finding for finding in listed}.values())

    def renew(self, topic: Topic, findings: tuple[Finding, ...], memory: ScreenMemory | None = None) -> OpenFindings:
        return OpenFindings(by_topic={**self.by_topic, topic: findings}, memory=memory or self.memory)

    def pick(self, wanted: str | None) -> Finding:
        """The finding about data that `wanted` names by its id or the start of it, or else the only one."""
        found = self.by_topic.get("data", ())
        fitting = [each for each in found if each.id == wanted] or [e for e in found if e.id.startswith(wanted or "")]
        if len(fitting) == 1:
            return fitting[0]
        if not found:
            raise InputError(
                "No data is in doubt, so there is nothing to accept. `bikecast status` lists the findings."
            )
        problem = "Name one finding." if fitting else f"No finding about data is called {wanted}."
        raise InputError("\n".join([f"{problem} These can be accepted:", *(f"  {e.id}: {e.seen}" for e in found)]))

    def accept(self, finding: Finding) -> OpenFindings:
        rest = tuple(each for each in self.by_topic["data"] if each != finding)
        return self.renew("data", rest, self.memory.accept([finding.id]))


def read_findings(workspace: Workspace) -> OpenFindings:
    return read_record(workspace.findings, OpenFindings) or OpenFindings()
