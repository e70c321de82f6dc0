"""Claims jobs from a gateway, and runs their handlers."""
