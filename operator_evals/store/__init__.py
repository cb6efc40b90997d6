"""Local state: full evidence, and whatever the sheet has yet to be told."""
