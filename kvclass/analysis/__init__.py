"""Explains and judges the fleet, and changes nothing but by a repair."""
