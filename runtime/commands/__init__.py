"""One module for each command of `python -m runtime`, holding a click command of the same name."""
