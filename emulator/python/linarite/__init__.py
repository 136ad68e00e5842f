"""The types of the pytest fixture `linarite`, which installing this package provides."""

from ._account import Account, LinariteError

__all__ = ["Account", "LinariteError"]
