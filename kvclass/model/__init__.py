"""Nodes, names, values and limits: the shapes and rules that all other parts share."""
