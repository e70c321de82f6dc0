"""Acts on changes: queues, workers and configurators. The core does not import this."""
