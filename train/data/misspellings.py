"""Labels in a corrected table that are probably typing errors."""

from collections import Counter
from collections.abc import Container, Iterable
from os.path import commonprefix

from runtime.errors import InputError
from runtime.labels import infer_role
from train.data.modes import OTHER, PAPER_MODES


def check_spelling(labels: Iterable[str], confirmed: Container[str]) -> None:
    """Raise InputError for one of `labels` that is not `confirmed`, and is one edit from a mode or a commoner label."""
    counts = Counter(labels)
    for label, count in counts.items():
        if label in confirmed or label == OTHER or infer_role(label) != "none" or any(map(str.isdigit, label)):
            continue
        commoner = [other for other in counts if counts[other] > count or infer_role(other) != "none"]
        if intended := next((other for other in (*PAPER_MODES, OTHER, *commoner) if _is_one_edit(label, other)), None):
            raise InputError(
                f"the label {label!r}, in {count:,} leg(s), looks like a misspelling of {intended!r}: correct it, "
                "or if it is a new mode, list it with the others in --labels"
            )


def _is_one_edit(first: str, second: str) -> bool:
    """Return whether one insertion, deletion, substitution or adjacent transposition turns `first` into `second`."""
    for _ in range(2):  # removes the common prefix, then the common suffix
        length = len(commonprefix([first, second]))  # noqa: RUF071
        first, second = first[length:][::-1], second[length:][::-1]
    return max(len(first), len(second)) == 1 or (len(first) == 2 and first == second[::-1])
