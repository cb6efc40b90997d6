"""Results laid out for people and programs: the terminal, JSON and JUnit."""
