"""Production traces and logs, read into the one record of evidence."""
