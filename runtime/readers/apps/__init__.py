"""The conventions of each logging app: its file names, headings, signs, units and clocks."""
