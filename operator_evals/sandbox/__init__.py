"""Serves a trial's pretend tools to an agent."""
