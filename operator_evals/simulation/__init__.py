"""Pretend tools and pretend customers."""
