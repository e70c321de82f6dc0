"""A resolved node in the language of each consumer. Pure functions."""
