"""The paper's experiments: baselines, ablations and sweeps, on one split and one budget."""
