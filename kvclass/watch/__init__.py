"""Who is watching, and what each is told."""
