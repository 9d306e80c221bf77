"""The paper's network, and an optimized model with shared weights that trains it faster."""
