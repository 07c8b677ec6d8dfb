"""Complete methods, built from the blocks of the package above."""
