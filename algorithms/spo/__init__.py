"""Spiral Optimization."""

from algorithms.spo.settings import SPO

__all__ = ["SPO"]
