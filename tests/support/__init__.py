"""Loopback stand-ins and other things that several tests share."""
