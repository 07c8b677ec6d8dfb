"""What every layer needs: checks of arguments, types, optional extras and safe files."""
