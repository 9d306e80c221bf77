"""The public data sets SHL and HTC, parsed once into a memory-mapped cache of windows."""
