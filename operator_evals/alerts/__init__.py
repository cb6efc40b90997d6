"""Telling the outside world: alerts through Apprise, and hooks and heartbeats over HTTP."""
