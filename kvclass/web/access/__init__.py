"""Authenticates each request, and holds it to its scopes."""
