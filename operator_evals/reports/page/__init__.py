"""The Monday report as one HTML file, with no script and nothing to fetch."""
