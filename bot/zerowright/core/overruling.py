"""What a repository's policy asks for, and the operator's file does not grant."""

from collections.abc import Iterator
from typing import NamedTuple

from zerowright.core.config import Config
from zerowright.core.policy import Policy


class Overruled(NamedTuple):
    what: str
    fix: str


def overruled(policy: Policy, config: Config) -> Iterator[Overruled]:
    if (granted := policy.autonomy_under(config.autonomy)) != policy.autonomy:
        yield Overruled(
            f"The operator caps `autonomy` at `{granted}`, though the policy asks for `{policy.autonomy}`.",
            "Lower it, or raise it in config.yml.",
        )
    if policy.image and not config.sandbox.in_container:
        yield Overruled(
            "The policy's `image` is not used, since the operator's sandbox is not a container.",
            "Remove it, or set `sandbox.kind` in config.yml.",
        )
    if policy.deliver == "ship" and not config.ship:
        yield Overruled(
            "The policy's `deliver: ship` merges nothing, since the operator has turned merging off.",
            "Remove it, or set `ship: true` in config.yml.",
        )
