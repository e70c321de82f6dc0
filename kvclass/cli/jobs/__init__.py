"""`kvclass queue`, `kvclass job` and `kvclass worker`."""
