"""What hosts did with their classification: their runs, their lookups, and who is behind."""
