"""What the outcomes of a check show about a change."""

from dataclasses import dataclass, field

from zerowright.core.evidence import Grade, Observation


@dataclass
class Observations:
    """What was observed of one check, or of the change as a whole. The fields are those of `Evidence`."""

    broken: list[Observation] = field(default_factory=list)
    unusable: list[Observation] = field(default_factory=list)
    weakened: list[Observation] = field(default_factory=list)
    fixed: list[Observation] = field(default_factory=list)
    exercised: list[Observation] = field(default_factory=list)
    old_failures: int = 0
    notes: list[str] = field(default_factory=list)

    @property
    def grade(self) -> Grade:
        # One condition for each member of `Grade`, in its order.
        conditions = (self.broken, self.unusable, self.weakened, self.fixed or self.exercised, True)
        return next(grade for grade, applies in zip(Grade, conditions, strict=True) if applies)
