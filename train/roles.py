"""Apply `--role` and `--family` to a model's spec, and report the resulting roles. Imports no Keras."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, cast

from runtime.console import log_message
from runtime.errors import InputError
from runtime.labels import ROLES, Role, infer_role, normalize_label
from runtime.spec import UNKNOWN, ModelSpec


def normalize_roles(roles: Mapping[str, str]) -> dict[str, Role]:
    """Return `roles` with normalized labels. Raise InputError for a value that is not in ROLES."""
    normalized = {normalize_label(label): normalize_label(role).replace("-", "_") for label, role in roles.items()}
    if invalid := [f"{label}={role}" for label, role in normalized.items() if role not in ROLES]:
        raise InputError(f"--role takes LABEL=ROLE, where ROLE is one of {', '.join(ROLES)}; got {', '.join(invalid)}")
    return cast(dict[str, Role], normalized)


def normalize_families(families: Mapping[str, str]) -> dict[str, str]:
    """Return `families` with normalized names. Raise InputError for an empty or reserved family name."""
    normalized = {normalize_label(label): normalize_label(family) for label, family in families.items()}
    if not all(normalized.values()) or UNKNOWN in normalized.values():
        raise InputError(f"--family takes LABEL=FAMILY, such as e-scooter=bike, and no family is {UNKNOWN!r}")
    return normalized


def override_labels(spec: ModelSpec, roles: Mapping[str, str], families: Mapping[str, str] | None = None) -> ModelSpec:
    """Return `spec` with the user's `roles` and `families`, both by label. Raise InputError for an unknown label.

    A value of `families` may name a family by any of its labels. A label that joins a family takes that family's
    role, and an entry of `roles` applies to the label's whole family.
    """
    new_roles, families = normalize_roles(roles), normalize_families(families or {})
    for option, labels in (("--role", new_roles), ("--family", families)):
        if unknown := [label for label in labels if label not in spec.labels]:
            raise InputError(f"{option} names {', '.join(unknown)}, but the modes are {', '.join(spec.labels)}")
    resolved = {label: (spec.families | families).get(family, family) for label, family in families.items()}
    family_by_label = {label: label for label in spec.labels} | spec.families | resolved
    overridden_families = {family_by_label[label] for label in new_roles}
    existing_families = {family_by_label[label] for label in spec.labels if label not in families}

    def keeps_role(label: str) -> bool:
        family = family_by_label[label]
        family_has_role = family in existing_families or infer_role(family) != "none"
        takes_family_role = label in families and (family_has_role or spec.roles[label] == "none")
        return family not in overridden_families and not takes_family_role

    kept_roles = {label: role for label, role in spec.roles.items() if keeps_role(label)}
    return replace(spec, families=spec.families | resolved, roles=kept_roles | new_roles)


def rename_labels(spec: ModelSpec, old_label_by_label: Mapping[str, str]) -> ModelSpec:
    """Return `spec` with the keys of `old_label_by_label` as labels, keeping roles, families and ride weights."""

    def rename_keys(value_by_label: Mapping[str, Any]) -> dict[str, Any]:
        return {label: value_by_label[old] for label, old in old_label_by_label.items() if old in value_by_label}

    return replace(
        spec,
        labels=tuple(old_label_by_label),
        roles=rename_keys(spec.roles),
        families=rename_keys(spec.families),
        ride=spec.ride.rename_labels(old_label_by_label),
    )


def format_roles(spec: ModelSpec) -> str:
    """Return one line that lists the role of each label of `spec`, in the syntax of `--role`."""
    return f"Roles: {', '.join(f'{label}={role}' for label, role in spec.roles.items())}."


def warn_missing_roles(spec: ModelSpec) -> None:
    """Log a warning if a label of `spec` has the role `none`, and another if no label is `stationary`."""
    if labels := [label for label, role in spec.roles.items() if role == "none"]:
        log_message(
            f"Warning: the role of {', '.join(labels)} is none, so the diary counts it as travel of an unknown kind. "
            f"To change that, add --role LABEL=ROLE, where ROLE is one of {', '.join(ROLES[:-1])}."
        )
    if "stationary" not in spec.roles.values():
        log_message(
            "Warning: no label has the role stationary, so no stop can end a trip, and the Android tracker never "
            "rests. Add recordings of a phone at rest, or --role LABEL=stationary."
        )
