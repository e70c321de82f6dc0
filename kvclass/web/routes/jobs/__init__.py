"""The routes of queues, jobs and workers."""
