"""The `kvclass` command."""

import gc

# Before click is imported: looking for cycles among modules is much of a short command's time.
gc.set_threshold(50_000)
