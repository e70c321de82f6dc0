"""Import: documents are checked as a whole, put in a safe order, and sent in batches."""
