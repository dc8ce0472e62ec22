"""Backends deliver calls and tell the time. They decide nothing about the search."""
