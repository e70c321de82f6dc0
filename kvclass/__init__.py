"""A node classifier. Nothing is imported here, because the programs on hosts must start fast."""

__version__ = "0.1.0"
