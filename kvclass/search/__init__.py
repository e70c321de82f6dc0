"""The index that answers queries over the whole fleet."""
