"""The one way to write: a change is a value, and `Writer.submit` makes it."""
