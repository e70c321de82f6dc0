"""The routes. Each parses its request, calls the parts below, and replies."""
