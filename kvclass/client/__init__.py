"""The Python client of a kvclass gateway. It needs only the standard library."""

from kvclass.client.api import Client
from kvclass.client.replies import UnexpectedReply, Unreachable
from kvclass.client.shapes import Declared, WriteOptions, WriteResult

__all__ = ["Client", "Declared", "UnexpectedReply", "Unreachable", "WriteOptions", "WriteResult"]
