"""A model's spec: its labels, and every constant between the sensors and a mode."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from runtime.errors import InputError
from runtime.labels import ROLES, Role, infer_role
from runtime.migration import migrate_document
from runtime.sensors import AXIS_COUNTS, DEFAULT_SENSORS, UNITS

UNKNOWN = "unknown"


@dataclass(frozen=True)
class SignalSpec:
    """How samples become windows."""

    sensors: tuple[str, ...] = DEFAULT_SENSORS  # in the order of the window's channels and of the mask
    rate_hz: float = 100.0
    window_s: float = 5.0
    min_rate_hz: float = 15.0  # of acceleration
    gap_s: float = 0.25
    gap_intervals: float = 5.0
    max_hold_s: float = 3.0  # the gap of pressure, and the cap on any other sensor's
    filter_above_hz: float = 110.0
    filter_cutoff_hz: float = 45.0
    filter_half_width_s: float = 0.06
    gravity_span_s: float = 2.0

    @property
    def accepted_rate_hz(self) -> float:
        """The minimum, less a tolerance, since a nominal 10 Hz can arrive at 9.4 Hz."""
        return 0.9 * self.min_rate_hz

    @property
    def sample_count(self) -> int:
        return round(self.window_s * self.rate_hz)

    @property
    def channel_count(self) -> int:
        return sum(AXIS_COUNTS[sensor] for sensor in self.sensors)


@dataclass(frozen=True)
class SmootherSpec:
    """How window probabilities become a steady mode. docs/smoothing.md gives each constant's meaning."""

    dwell_s: float = 60.0
    evidence_weight: float = 1.0
    probability_floor: float = 0.001
    switch_ratio: float = 2.0
    enter_confidence: float = 0.35
    exit_confidence: float = 0.25
    mode_memory_s: float = 90.0
    max_stop_s: float = 90.0
    max_pause_s: float = 30.0
    stop_share: float = 0.15
    transfer_share: float = 0.0003
    start_share: float = 0.15
    confidence_memory_s: float = 20.0
    confidence_weight: float = 0.5
    enter_mode_share: float = 0.68
    exit_mode_share: float = 0.55


class Term(NamedTuple):
    """Adds `weight` * (the feature, clipped to `low` and `high`) + `offset` to a logit, if the feature is defined."""

    feature: str
    weight: float
    offset: float
    low: float
    high: float


Logits = dict[str, tuple[Term, ...]]  # by class
_LOGIT_KEYS = ("stabilized", "unstabilized", "modes")


@dataclass(frozen=True)
class RideSpec:
    """What training has learned about rides, for any network. docs/smoothing.md gives each constant's meaning."""

    stabilized: Logits = field(default_factory=dict)  # by vehicle family, against rest, from the last 40 s
    unstabilized: Logits = field(default_factory=dict)  # the same, without a gyroscope
    modes: Logits = field(default_factory=dict)  # by label, within its family, from the whole ride
    family_only: dict[str, str] = field(default_factory=dict)  # the family of each label of `modes` that has no output
    window_power: float = 0.5
    family_power: float = 0.6
    neutral_logit: float = 0.8
    vehicle_power: float = 1.0
    rest_power: float = 0.5
    window_floor: float = 0.005

    def rename_labels(self, old_label_by_label: Mapping[str, str]) -> "RideSpec":
        """Return a copy in which each key of `old_label_by_label` has the terms of its value."""
        changes: dict[str, Any] = {}
        for key in _LOGIT_KEYS:
            logits = getattr(self, key)
            kept = {name: terms for name, terms in logits.items() if key != "modes" or name in self.family_only}
            changes[key] = kept | {label: logits[old] for label, old in old_label_by_label.items() if old in logits}
        return replace(self, **changes)


@dataclass(frozen=True)
class GoldenCase:
    """A window given by a formula, and the model file's output when it was written."""

    offsets: tuple[float, ...]  # by channel
    amplitudes: tuple[float, ...]
    frequency_hz: float
    probabilities: tuple[float, ...] = ()

    def make_window(self, signal: SignalSpec) -> np.ndarray:
        time_s = np.arange(signal.sample_count)[:, None] / signal.rate_hz
        channel = np.arange(signal.channel_count)
        waves = np.sin(2 * np.pi * self.frequency_hz * time_s + channel)
        return (self.offsets + waves * self.amplitudes).astype(np.float32)


@dataclass(frozen=True)
class ModelSpec:
    name: str
    labels: tuple[str, ...]
    signal: SignalSpec = SignalSpec()
    smoother: SmootherSpec = SmootherSpec()
    families: dict[str, str] = field(default_factory=dict)  # by label; a label without an entry is its own family
    golden: tuple[GoldenCase, ...] = ()
    ride: RideSpec = field(default_factory=RideSpec)
    roles: dict[str, Role] = field(default_factory=dict)  # by label; missing entries are inferred on construction
    required_sensors: tuple[str, ...] = ()  # of `signal.sensors`; a window that lacks one gets no prediction

    def __post_init__(self) -> None:
        """Complete `roles`. Raise InputError for an invalid role, or for a family whose members' roles differ."""
        role_by_family: dict[str, Role] = {}
        family_by_label = dict(zip(self.labels, self.family_by_label, strict=True))
        for label, family in family_by_label.items():
            role = self.roles.get(label)
            if role and role not in ROLES:
                raise InputError(f"the role of {label} must be one of {', '.join(ROLES)}; got {role}")
            if role and role_by_family.setdefault(family, role) != role:
                raise InputError(
                    f"the labels of family {family} must share one role; got {role_by_family[family]} and {role}"
                )
        for label, family in family_by_label.items():
            inferred = next((role for role in map(infer_role, (family, label)) if role != "none"), None)
            role_by_family.setdefault(family, inferred or ("none" if family == label else "vehicle"))
        object.__setattr__(self, "roles", {label: role_by_family[family] for label, family in family_by_label.items()})

    def get_role(self, name: str) -> Role:
        """Return the role of the label or family `name`; "none" for any other name, such as "unknown"."""
        members = (label for label in self.labels if name in (label, self.families.get(label)))
        return self.roles.get(name) or next((self.roles[label] for label in members), "none")

    @property
    def family_by_label(self) -> list[str]:
        return [self.families.get(label, label) for label in self.labels]

    def to_document(self) -> dict[str, Any]:
        channels = [
            {"sensor": sensor, "axes": AXIS_COUNTS[sensor], "unit": UNITS[sensor]} for sensor in self.signal.sensors
        ]
        return asdict(self) | {"channels": channels}

    @classmethod
    def from_document(cls, document: dict[str, Any]) -> "ModelSpec":
        """Return the spec that `document`, of any released format, describes."""
        document = migrate_document(document)
        signal, ride = document["signal"], document["ride"]
        logits: dict[str, Any] = {
            key: {name: tuple(Term(*term) for term in terms) for name, terms in ride.get(key, {}).items()}
            for key in _LOGIT_KEYS
        }
        return cls(
            name=document["name"],
            labels=tuple(document["labels"]),
            signal=SignalSpec(**signal | {"sensors": tuple(signal["sensors"])}),
            smoother=SmootherSpec(**document["smoother"]),
            ride=RideSpec(**ride | logits),
            families=document["families"],
            roles=document["roles"],
            required_sensors=tuple(document["required_sensors"]),
            golden=tuple(
                GoldenCase(
                    tuple(case["offsets"]),
                    tuple(case["amplitudes"]),
                    case["frequency_hz"],
                    tuple(case["probabilities"]),
                )
                for case in document["golden"]
            ),
        )
