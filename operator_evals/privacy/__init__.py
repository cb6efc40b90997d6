"""Masking of personal details and secrets."""
