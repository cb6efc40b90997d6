"""Watching agents over time: the pause, schedules, alerts, drift and the report."""
