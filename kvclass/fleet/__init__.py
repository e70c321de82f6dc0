"""A gateway's live view of the store."""
