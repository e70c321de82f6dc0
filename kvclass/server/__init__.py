"""The processes behind `kvclass serve`: listeners, workers and the private Redis."""
