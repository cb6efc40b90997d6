"""Production traffic: its settings and its records."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class ProductionSettings:
    """The section `[agents.NAME.production]`."""

    service: str = ""
