"""From a workbook's cells to cases."""
