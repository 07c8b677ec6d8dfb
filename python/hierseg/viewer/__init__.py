"""A web page with a slider that moves through a hierarchy."""

from hierseg.viewer.page import notebook_html, to_html

__all__ = ["notebook_html", "to_html"]
