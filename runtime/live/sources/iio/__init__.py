"""A board's sensors through Linux Industrial I/O: `device` configures, `scan` decodes, `reader` runs the threads."""
