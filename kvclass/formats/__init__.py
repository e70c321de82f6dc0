"""Reading and writing JSON and YAML, with every value kept exact."""
