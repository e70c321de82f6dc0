"""A gateway's live copy of the fleet, its rules, and the answers to lookups."""
