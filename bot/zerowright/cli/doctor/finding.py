"""What a check comes to."""

from dataclasses import dataclass
from typing import Literal

DiagnosisStatus = Literal["ok", "warning", "problem", "skipped"]


@dataclass(frozen=True)
class Diagnosis:
    status: DiagnosisStatus
    summary: str
    fix: str = ""
    subject: str = ""
    """Which one, where a check looks at several: a runtime, a sink, an account."""
    output: str = ""
    """A failure's own words."""
