"""The nouns and seams that every other package shares."""
