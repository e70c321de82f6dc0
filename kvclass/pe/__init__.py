"""Puppet Enterprise's node groups, as kvclass groups. Pure: nothing here does any I/O."""
