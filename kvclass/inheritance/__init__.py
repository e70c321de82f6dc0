"""Nodes as a graph in memory, and what each inherits. Pure: no store and no requests."""
