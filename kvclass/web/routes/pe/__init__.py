"""Puppet Enterprise's classifier API."""
