"""The query language. Pure: it knows nothing of the store or the index."""
