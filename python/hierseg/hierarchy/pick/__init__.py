"""Picking objects out of a hierarchy: by clicks or a box, or unaided."""
