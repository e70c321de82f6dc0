"""Changes that go in stages, each promoted or rolled back by the runs of its hosts."""
