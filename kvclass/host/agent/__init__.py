"""`kvclass agent`: sends a host's facts, and follows its classification."""
