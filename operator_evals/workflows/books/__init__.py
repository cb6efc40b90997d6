"""Keeping a workbook and the local store in step, in both directions."""
