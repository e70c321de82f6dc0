"""What is known of the Puppet code, and what in the fleet would fail against it."""
