"""The release gate: its sentences, and how each is decided."""
