"""Seeded faults, met by the installed command. `scene` checks; `faults` makes the trouble."""
