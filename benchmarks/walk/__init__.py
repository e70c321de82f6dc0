"""Times every command, route and call of the client, on a fleet that nothing was tuned to.

`calls.txt` has the sample calls, `calls.py` holds them to the product's own tables, `site.py`
makes the fleet and the names that the samples use, and `timing.py` walks them.
"""
