"""The networks, each defined once, in stock Keras layers and operations, from physical units to probabilities."""
