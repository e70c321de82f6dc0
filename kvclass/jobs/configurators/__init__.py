"""YAML handlers: each names a configurator and gives it inputs."""

from kvclass.jobs.configurators.reading import check_handler
from kvclass.jobs.configurators.running import run_handler

__all__ = ["check_handler", "run_handler"]
