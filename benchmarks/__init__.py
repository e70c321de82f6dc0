"""What scripts/bench measures: a harness, and one file for each section of the table."""
