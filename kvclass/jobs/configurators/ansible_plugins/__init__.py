"""Copied beside a playbook and run by Ansible's own Python. kvclass never imports them."""
