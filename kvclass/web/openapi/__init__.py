"""The terms in which routes are described. web/description.py turns them into OpenAPI."""
