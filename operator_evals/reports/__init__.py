"""Results laid out for people and programs: tabs, the terminal, JSON."""
