"""Fits the ride evidence of `runtime.ride`, for any network. Each mode counts equally, and so do its sources."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from runtime.cues import Cues
from runtime.ride import Features, Ride, compute_recent_features
from runtime.spec import Logits, ModelSpec, RideSpec, Term
from train.data.cues import iterate_cues
from train.data.modes import get_families
from train.data.window_set import WindowSet

_FAMILY_FEATURES = ("sway", "jerk", "heave", "magnetic")
# A bus stops often, and its passengers sit far from passing steel. A subway brakes harder and turns tighter than a
# train, and a tram takes corners. Further features describe the phone or the route, and do not carry over.
_MODE_FEATURES_BY_FAMILY = {"road": ("stops", "magnetic"), "rail": ("stops", "sway", "turning", "cornering")}
_OTHER_MODE_FEATURES = ("stops", "sway", "turning", "magnetic")
_FAMILY_ONLY_PRIOR = Term("bias", -1.0, 0.0, 1.0, 1.0)  # a vehicle without an output is rarer than those with one
_MAX_WINDOW_COUNT = 50_000
_MIN_SOURCE_COUNT = 2  # of each class; with one, the terms would describe a phone or a route
_FULL_SOURCE_WINDOW_COUNT = 100  # a source with fewer windows counts for less; one with more does not count for more
_MIN_RATE_HZ = 9.0  # below it, vibration aliases into the means of frames
_MIN_EVIDENCE_WEIGHT = 0.16  # reached after a minute
_REST = ""  # the class of every stationary label; it sorts first
_INVERSE_PENALTY = 300.0  # of the logistic regression, whose sample weights sum to 1 for each class
_MAX_SCALE = 2.5
_MIN_VARIANCE = 0.025  # of a feature: phones and mounts differ more than a few sources show
_PRIOR_WEIGHT = 0.02  # pulls the mean of a feature that a class rarely has toward the overall mean


class _Samples(NamedTuple):
    features: np.ndarray  # (samples, features); NaN where undefined
    classes: np.ndarray  # names
    sources: np.ndarray  # of one label in one group
    groups: np.ndarray

    def select(self, mask: np.ndarray) -> "_Samples":
        return _Samples(*(column[mask] for column in self))

    def find_common_classes(self) -> np.ndarray:
        """Return the mask of the samples whose class has enough groups."""
        counts = {name: len(set(self.groups[self.classes == name])) for name in set(self.classes)}
        return np.isin(self.classes, [name for name, count in counts.items() if count >= _MIN_SOURCE_COUNT])

    def weigh_targets(self, names: list[str]) -> np.ndarray:
        """Return (samples, names): each sample's weight, in the column of its class. Each column sums to 1 or 0."""
        weights = np.minimum(_FULL_SOURCE_WINDOW_COUNT / np.bincount(self.sources)[self.sources], 1)
        targets = np.equal.outer(self.classes, names) * weights[:, None]
        return targets / np.maximum(targets.sum(axis=0), 1e-9)


def fit_rides(spec: ModelSpec, windows: WindowSet) -> RideSpec:
    """Return the ride evidence of `windows`. A class with too few sources gets no terms.

    A vehicle in `windows` for which `spec` has no output is fitted as a family-only vehicle.
    """
    family_only = {
        label: family
        for label, family in get_families(windows.labels).items()
        if label not in spec.labels and family in spec.families.values()
    }
    family_by_label = dict(zip(spec.labels, spec.family_by_label, strict=True)) | family_only
    roles = np.array([spec.get_role(family_by_label.get(label, label)) for label in windows.labels])
    windows = windows.subset(np.isin(roles, ("stationary", "vehicle"))[windows.label])
    if "vehicle" not in roles[windows.label]:
        return RideSpec()
    runs = _sample_runs(windows)
    windows, parts = windows.subset(np.concatenate(runs)), [windows.subset(run) for run in runs]
    groups, is_vehicle = windows.groups(), roles[windows.label] == "vehicle"
    families = np.array([family_by_label.get(label, label) for label in windows.labels])[windows.label]
    sources = groups * len(windows.labels) + windows.label

    fitted: dict[bool, Logits] = {}
    for has_gyroscope in (True, False):
        cues = [cue for part in parts for cue in _get_cues(spec, part, has_gyroscope)]
        features = _tabulate([compute_recent_features(cue) for cue in cues], _FAMILY_FEATURES)
        is_usable = np.isfinite(features[:, 0]) & [cue.stabilized == has_gyroscope for cue in cues]
        samples = _Samples(features, np.where(is_vehicle, families, _REST), sources, groups).select(is_usable)
        fitted[has_gyroscope] = _fit_families(samples.select(samples.find_common_classes()))

    steps = [step for part in parts for step in _summarize_ride(spec, part)]
    step_features, evidence_weights = [row for row, _ in steps], np.array([weight for _, weight in steps])
    labels = np.array(windows.labels)[windows.label]
    modes: Logits = {}
    for family in np.unique(families[is_vehicle]):
        feature_names = _MODE_FEATURES_BY_FAMILY.get(family, _OTHER_MODE_FEATURES)
        samples = _Samples(_tabulate(step_features, feature_names), labels, sources, groups)
        mask = (families == family) & (evidence_weights >= _MIN_EVIDENCE_WEIGHT)
        mask[mask] = samples.select(mask).find_common_classes()
        modes |= _fit_modes(samples.select(mask), feature_names, evidence_weights[mask])
    family_only = {label: family for label, family in family_only.items() if label in modes}
    modes |= {label: (*modes[label], _FAMILY_ONLY_PRIOR) for label in family_only}
    return RideSpec(fitted[True], fitted[False], modes, family_only)


def _sample_runs(windows: WindowSet) -> list[np.ndarray]:
    """Return the indices of runs of one label in one recording, at random, up to about _MAX_WINDOW_COUNT in all."""
    runs = windows.split_runs()
    order = np.random.default_rng(0).permutation(len(runs))
    kept_count = np.searchsorted(np.cumsum([len(runs[index]) for index in order]), _MAX_WINDOW_COUNT) + 1
    return [runs[index] for index in np.sort(order[:kept_count])]


def _get_cues(spec: ModelSpec, run: WindowSet, has_gyroscope: bool) -> list[Cues]:
    """Return the cues of the consecutive windows `run`. Folds and seeds share the work."""
    has_gyroscope = has_gyroscope and bool(run.has("gyroscope").any())
    key = f"cues of {spec.signal.sensors}, {has_gyroscope}, rows {run.row[0]} to {run.row[-1]} ({len(run)})"
    if key not in run.derived:
        present = run.present & (has_gyroscope | (np.array(run.sensors) != "gyroscope"))
        cues = iterate_cues(replace(run, present=present), spec.signal, run.start_s)
        aliased = dict.fromkeys(("sway_m_s2", "jerk_m_s3", "heave_m_s3"), np.nan)
        pairs = zip(cues, run.rate_hz, strict=True)
        run.derived[key] = [cue if rate_hz >= _MIN_RATE_HZ else cue._replace(**aliased) for cue, rate_hz in pairs]
    return run.derived[key]


def _summarize_ride(spec: ModelSpec, run: WindowSet) -> list[tuple[Features, float]]:
    """Return the features of the ride `run`, and their weight, as the runtime has them after each window."""
    ride, probabilities, steps = Ride(spec), [0.0] * len(spec.labels), []
    for start_s, cues in zip(run.start_s.tolist(), _get_cues(spec, run, has_gyroscope=True), strict=True):
        ride.add(start_s, probabilities, cues)
        steps.append((ride.compute_features(), ride.evidence_weight))
    return steps


def _tabulate(rows: list[Features], names: tuple[str, ...]) -> np.ndarray:
    return np.array([[row.get(name, np.nan) for name in names] for row in rows])


def _fit_families(samples: _Samples) -> Logits:
    """Return each vehicle family's logit against rest, from a logistic regression."""
    from sklearn.linear_model import LogisticRegression

    names = sorted(set(samples.classes.tolist()))
    if len(names) < 2 or names[0] != _REST:
        return {}
    weights, is_defined = samples.weigh_targets(names).sum(axis=1), np.isfinite(samples.features)
    centers = weights @ np.nan_to_num(samples.features) / np.maximum(weights @ is_defined, 1e-9)
    centered = np.nan_to_num(samples.features - centers)
    # Heavier weights loosen the penalty as its parameter would, whose name differs between releases of scikit-learn.
    fitted = LogisticRegression(max_iter=500).fit(centered, samples.classes, _INVERSE_PENALTY * weights)
    rows = np.column_stack([fitted.coef_, fitted.intercept_])
    rows = rows if len(names) == 2 else rows[1:] - rows[0]
    low, high = np.percentile(centered, [1, 99], axis=0) + centers
    return {
        name: (
            *_make_terms(_FAMILY_FEATURES, row[:-1], -row[:-1] * centers, low, high),
            Term("bias", round(row.item(-1), 4), 0.0, 1.0, 1.0),
        )
        for name, row in zip(names[1:], rows, strict=True)
    }


def _fit_modes(samples: _Samples, features: tuple[str, ...], evidence_weights: np.ndarray) -> Logits:
    """Return the logits of one family's labels: Gaussian naive Bayes, in which an undefined feature drops out.

    Their scale is fitted to the predictions for left-out groups, which calibrates the probabilities.
    """
    from scipy.optimize import minimize_scalar
    from scipy.special import log_softmax

    names = sorted(set(samples.classes.tolist()))
    if len(names) < 2:
        return {}
    logits = np.zeros((len(samples.classes), len(names)))
    for group in np.unique(samples.groups):
        is_left_out = samples.groups == group
        slopes, offsets, low, high = _fit_gaussians(samples.select(~is_left_out), names)
        logits[is_left_out] = np.nansum(slopes * samples.features[is_left_out, None].clip(low, high) + offsets, axis=2)
    logits, targets = logits * evidence_weights[:, None], samples.weigh_targets(names)
    scale = minimize_scalar(lambda x: -np.sum(targets * log_softmax(x * logits, axis=1)), bounds=(0, _MAX_SCALE)).x
    slopes, offsets, low, high = _fit_gaussians(samples, names)
    return {
        name: _make_terms(features, scale * slopes[i], scale * offsets[i], low, high) for i, name in enumerate(names)
    }


def _fit_gaussians(samples: _Samples, names: list[str]) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Return the (names, features) slopes and offsets of the log likelihoods, and the range to clip each feature to."""
    targets, is_defined = samples.weigh_targets(names), np.isfinite(samples.features)
    totals, counts = targets.T @ np.nan_to_num(samples.features), targets.T @ is_defined
    total_counts = np.maximum(counts.sum(axis=0), 1e-9)
    centers = totals.sum(axis=0) / total_counts
    means = (totals + _PRIOR_WEIGHT * centers) / (counts + _PRIOR_WEIGHT)
    residuals = np.nan_to_num(samples.features - (targets > 0) @ means)
    variances = targets.sum(axis=1) @ residuals**2 / total_counts + _MIN_VARIANCE
    slopes, deviations = (means - centers) / variances, np.sqrt(variances)
    return slopes, -slopes * (means + centers) / 2, means.min(axis=0) - deviations, means.max(axis=0) + deviations


def _make_terms(names: tuple[str, ...], *columns: np.ndarray) -> tuple[Term, ...]:
    terms = (Term(name, *row) for name, row in zip(names, np.column_stack(columns).round(4).tolist(), strict=True))
    return tuple(term for term in terms if term.weight)
