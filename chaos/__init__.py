"""Faults thrown at real processes, and checks of what their clients saw. See docs/chaos.md."""
