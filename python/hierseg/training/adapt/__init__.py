"""Adapt a model to lessons, or teach a new one."""
