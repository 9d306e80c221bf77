"""The names of the experiments and their rows. Importing this loads no Keras."""

from collections.abc import Iterable
from typing import Any

from runtime.errors import InputError

CLASSICAL = ("dt", "rf", "svm")
HEAD_COUNTS = {"tcmh" if count == 5 else f"heads-{count}": count for count in range(1, 13)}
_ABLATIONS: dict[str, dict[str, Any]] = {"no-tcn": {"dilations": ()}, "no-attention": {"head_count": 0}}
_TABLE_8: dict[str, dict[str, Any]] = {
    "tcn-filters-64": {"filters": 64},
    "tcn-kernel-2": {"kernel_size": 2},
    "key-size-16": {"key_size": 16},
    "cnn-filters-32": {"merge_filters": 32},
    "cnn-kernel-2": {"merge_kernel_size": 2},
}
# How each variant's shape differs from the paper's.
TCMH_CHANGES = {name: {"head_count": count} for name, count in HEAD_COUNTS.items()} | _ABLATIONS | _TABLE_8
EXPERIMENTS = {
    "baselines": (*CLASSICAL, "cnn", "lstm", "cnn-lstm", "msrlstm", "tcmh", "tcmh-lite"),
    "ablations": ("tcmh", *_ABLATIONS),
    "heads": tuple(HEAD_COUNTS),
    "hyperparameters": ("tcmh", *_TABLE_8),
}
ROWS = tuple(dict.fromkeys(row for rows in EXPERIMENTS.values() for row in rows))


def select_rows(names: Iterable[str]) -> tuple[str, ...]:
    """Return the rows of the experiments and rows in `names`, in that order, or every row if it is empty."""
    selected = [row for name in names for row in EXPERIMENTS.get(name, [name])]
    for row in selected:
        if row not in ROWS:
            raise InputError(f"--rows takes {', '.join(EXPERIMENTS)}, or any of {', '.join(ROWS)}; got {row!r}")
    return tuple(dict.fromkeys(selected)) or ROWS
