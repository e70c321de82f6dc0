"""The `kvclass` command."""
