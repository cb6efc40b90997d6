"""Check AI agents from a spreadsheet, and pause the ones that keep failing."""
