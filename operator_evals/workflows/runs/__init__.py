"""Running cases: reading them, calling the agent, grading, and recording the run."""
