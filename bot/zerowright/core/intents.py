"""What a handler may ask for. The engine carries out all of one delivery's intents in one transaction."""

from dataclasses import dataclass

from zerowright.core.order import Order


@dataclass(frozen=True)
class Start:
    trigger: str
    """Names the cause. However often it arrives, one trigger starts one run."""
    order: Order


Intent = Start
