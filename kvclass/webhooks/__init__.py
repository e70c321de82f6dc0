"""Tells other programs of each revision, and of each step of a stored change.

The keys in Redis:

  webhooks (hash): Each webhook's settings as JSON, with its secret.
  webhook_cursor (string): The store's id, and the `REV-TAG` up to which messages are made. It
    moves in one step with them.
  webhook_steps (list): Steps of stored changes that have no message yet.
  webhook_outbox:NAME (list): Its waiting messages, oldest first.
  webhook_state:NAME (hash): Its counts, last error and next attempt.
  webhook_lease:NAME (string): The gateway that is sending to it; with no name, the one that makes
    messages.
"""
