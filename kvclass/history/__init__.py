"""The fleet as it was, and how two states of it differ."""
