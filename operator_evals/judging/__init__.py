"""From evidence to a verdict for each criterion."""
