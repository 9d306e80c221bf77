"""Upgrades the metadata of formats 1 and 2 to the current format."""

from typing import Any

# The constants that format 1 lacks, at the values with which they have no effect.
_FORMAT_1_SMOOTHER = {
    "max_pause_s": 0.0,
    "stop_share": 0.0,
    "transfer_share": 1.0,
    "start_share": 1.0,
    "confidence_weight": 0.0,
    "enter_mode_share": 0.0,
}
# By the index of a format 2 ride feature: its successor, and the slope and intercept that best predict the old from it.
_SUCCESSORS = {0: ("stops", 0.29, 0.07), 3: ("sway", 0.93, -0.08)}
_MAX_FEATURE = 3.0


def migrate_document(document: dict[str, Any]) -> dict[str, Any]:
    """Return `document` in the current format. Roles stay empty, so that `ModelSpec` infers them."""
    if "exit_mode_share" in document["smoother"]:
        return document
    smoother = _FORMAT_1_SMOOTHER | document["smoother"]
    smoother["exit_mode_share"] = 1 / (1 + smoother.pop("mode_switch_ratio"))
    for key in ("stop_label", "ridden_labels"):  # always still and bike, whose roles are inferred
        smoother.pop(key, None)
    ride = document.get("ride") or {"weights": {}, "window_power": 1.0}
    modes = {
        label: [
            *(
                (name, row[i] * slope, row[i] * (intercept - ride["centres"][i]), -_MAX_FEATURE, _MAX_FEATURE)
                for i, (name, slope, intercept) in _SUCCESSORS.items()
            ),
            ("bias", row[-1], 0.0, 1.0, 1.0),
        ]
        for label, row in ride["weights"].items()
    }
    migrated = {"smoother": smoother, "ride": {"modes": modes, "window_power": ride["window_power"]}}
    return {"roles": {}, "required_sensors": []} | document | migrated
