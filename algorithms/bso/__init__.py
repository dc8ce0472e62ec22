"""Brain Storm Optimization."""

from algorithms.bso.settings import BSO

__all__ = ["BSO"]
