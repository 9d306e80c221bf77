"""The default order and families of labels. Any other label is a family of its own."""

from collections.abc import Iterable

PAPER_MODES = ("still", "walk", "run", "bike", "car", "bus", "train", "subway")
OTHER = "other"  # the label of motion that is no way of travelling
VEHICLE_FAMILIES = {"car": "road", "bus": "road", "train": "rail", "subway": "rail", "tram": "rail"}


def sort_labels(labels: Iterable[str]) -> tuple[str, ...]:
    """Return `labels` with the paper's modes first, in its order, and the others alphabetically."""
    unique = set(labels)
    return (*(mode for mode in PAPER_MODES if mode in unique), *sorted(unique.difference(PAPER_MODES)))


def get_families(labels: Iterable[str]) -> dict[str, str]:
    """Return the default family of each of `labels` that has one."""
    return {label: VEHICLE_FAMILIES[label] for label in labels if label in VEHICLE_FAMILIES}


def get_family_indices(labels: Iterable[str]) -> tuple[int, ...]:
    """Return the index of the default family of each of `labels`."""
    families = [VEHICLE_FAMILIES.get(label, label) for label in labels]
    return tuple(map(list(dict.fromkeys(families)).index, families))
