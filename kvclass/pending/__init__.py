"""Changes that wait for approval or for their time, or that end by themselves."""
