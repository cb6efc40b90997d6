"""Check AI agents from a spreadsheet, and pause the ones that keep failing."""

from operator_evals.api import OperatorError, is_paused

__all__ = ["OperatorError", "is_paused"]
