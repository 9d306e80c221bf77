"""Labelled windows, from directories of recordings and from public data sets."""
