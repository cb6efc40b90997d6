"""The sentences that code can decide."""
