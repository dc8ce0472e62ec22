"""Backends deliver calls and tell the time. They decide nothing about the search."""

# A user's module that has the name of one of ours is kept in sys.modules under this prefix.
# Workers need none of ours that it could clash with, and get it under its own name.
HIDDEN = "user:"
