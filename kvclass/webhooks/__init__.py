"""Tells other programs of each revision, and of each step of a stored change."""
