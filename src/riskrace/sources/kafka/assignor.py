"""Sharing whole topics among the daemons of a group: a stream's state cannot be split."""

from collections.abc import Iterable, Mapping
from typing import Any

import msgspec
from kafka.coordinator.assignors.abstract import AbstractPartitionAssignor
from kafka.protocol.consumer import ConsumerProtocolAssignment, ConsumerProtocolSubscription


class Claim(msgspec.Struct, frozen=True):
    """The topics that a member was last given."""

    generation: int = -1
    topics: frozenset[str] = frozenset()


def share_out(wanted: Mapping[str, set[str]], claims: Mapping[str, Claim]) -> dict[str, set[str]]:
    """Give each topic to one member that wants it: evenly, and where possible to the one that last had it."""
    shares: dict[str, set[str]] = {member: set() for member in wanted}
    free = {topic for topics in wanted.values() for topic in topics}
    for member in sorted(wanted, key=lambda member: (-claims[member].generation, member)):
        shares[member] = free & wanted[member] & claims[member].topics
        free -= shares[member]

    def lightest(topic: str) -> set[str]:
        return min((shares[member] for member in sorted(wanted) if topic in wanted[member]), key=len)

    def next_move() -> tuple[set[str], str] | None:
        held = ((share, topic) for share in sorted(shares.values(), key=len, reverse=True) for topic in sorted(share))
        return next(((share, topic) for share, topic in held if len(share) > len(lightest(topic)) + 1), None)

    for topic in sorted(free):
        lightest(topic).add(topic)
    while move := next_move():
        share, topic = move
        lightest(topic).add(topic)
        share.remove(topic)
    return shares


class WholeTopicAssignor(AbstractPartitionAssignor):  # type: ignore[misc]
    """Topics travel as user data, since one that does not exist yet has no partition to name it by."""

    name = "riskrace-whole-topics"

    def __init__(self) -> None:
        self.claim = Claim()

    def metadata(self, topics: Iterable[str]) -> Any:
        return ConsumerProtocolSubscription(0, sorted(topics), msgspec.json.encode(self.claim))

    def assign(self, cluster: Any, members: list[Any]) -> dict[str, Any]:
        wanted = {member.member_id: set(member.metadata.topics) for member in members}
        claims = {member.member_id: msgspec.json.decode(member.metadata.user_data, type=Claim) for member in members}
        assignments = {}
        for member, topics in share_out(wanted, claims).items():
            partitions = [(topic, sorted(cluster.partitions_for_topic(topic) or ())) for topic in topics]
            assignments[member] = ConsumerProtocolAssignment(0, partitions, msgspec.json.encode(topics))
        return assignments

    def on_assignment(self, assignment: Any, generation: int) -> None:
        self.claim = Claim(generation, msgspec.json.decode(assignment.user_data, type=frozenset[str]))
