"""A web page on which to move through a hierarchy, and to measure and correct its regions."""

from hierseg.viewer.page import notebook_html, to_html

__all__ = ["notebook_html", "to_html"]
