"""The ways to reach an agent, behind the agent seam."""
