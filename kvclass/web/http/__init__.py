"""Server plumbing: reading a request, routing it, and replying."""
