"""The `Eval ` columns and tabs: laid out, and read back, once for every kind of workbook."""
