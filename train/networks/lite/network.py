"""The classifier of tcmh-lite: two branches on the front end's features, whose logits are added.

The motion branch reads vibration, sway and gait. The environment branch reads the magnetic field and pressure, which
even a 2 Hz recording shows, so it can learn from data that the other cannot use.

The motion branch is an ensemble. Its members are trained apart and their logits are averaged, which cancels some of
the errors that each makes on a new phone.
"""

import keras
import numpy as np
from keras import KerasTensor, layers, ops

from train.networks.inputs import Blueprint, mask_unseen_sensors, model_inputs
from train.networks.lite.front_end import build_front_end
from train.networks.lite.spectra import apply_fixed_layer, apply_kernel

CLASSIFIER_NAME = "classifier"
ENSEMBLE_SIZE = 3
_MOTION_SIZES, _ENVIRONMENT_SIZES = (64, 48), (24, 24)
_WITHIN_FAMILY_PENALTY = 0.003
_MAX_ENVIRONMENT_LOGIT = 1.5  # so that a steel building or a humming appliance cannot overrule the motion


def build_lite(blueprint: Blueprint) -> keras.Model:
    window, present = model_inputs(blueprint.signal)
    # Each part masks unseen sensors itself, since training calls the parts directly.
    features = build_front_end(blueprint)([window, present])
    member_weights = apply_kernel(present[:, 1:2], np.full((1, ENSEMBLE_SIZE), 1 / ENSEMBLE_SIZE))
    return keras.Model([window, present], _build_classifier(features, blueprint)([*features, present, member_weights]))


def _build_classifier(features: list[KerasTensor], blueprint: Blueprint) -> keras.Model:
    widths = [*(part.shape[1] for part in features), len(blueprint.signal.sensors), ENSEMBLE_SIZE]
    motion, ride, environment, mask, member_weights = inputs = [keras.Input((width,)) for width in widths]
    members = [
        ops.multiply(_apply_hidden_layers(motion, _MOTION_SIZES), member_weights[:, index : index + 1])
        for index in range(ENSEMBLE_SIZE)
    ]
    environment = _apply_hidden_layers(environment, _ENVIRONMENT_SIZES)
    present = mask_unseen_sensors(mask, blueprint)
    # The runtime always supplies linear acceleration; training withholds it to silence the motion branch.
    has_motion, has_field = present[:, 1:2], present[:, 3:4]
    evidence = [layers.Concatenate()(members), ops.multiply(ride, has_motion), ops.multiply(environment, has_field)]
    return keras.Model(inputs, _combine_logits(evidence, blueprint), name=CLASSIFIER_NAME)


def _apply_hidden_layers(source: KerasTensor, sizes: tuple[int, ...]) -> KerasTensor:
    for size in sizes:
        source = layers.Dense(size, activation="relu")(source)
    return source


def _combine_logits(evidence: list[KerasTensor], blueprint: Blueprint) -> KerasTensor:
    """Return the probabilities. The branches' `evidence` gives a family's logit, and the spectrum a mode's within it.

    Unconstrained, a branch tells a train from a subway by the phone that recorded it. A regularized linear
    head on the plain spectrum carries over to other phones.
    """
    families = blueprint.families or tuple(range(blueprint.label_count))
    members = np.eye(max(families) + 1)[:, families]  # (families, labels)
    modes = np.eye(len(families))
    within_family = modes - members.T @ (members / members.sum(axis=1, keepdims=True))
    motion, ride, environment = evidence
    regularizer = keras.regularizers.L2(_WITHIN_FAMILY_PENALTY)
    logits = [
        layers.Dense(len(members), use_bias=False)(motion),
        layers.Dense(len(modes), kernel_initializer="zeros", kernel_regularizer=regularizer)(ride),
        layers.Dense(len(members), activation="tanh", use_bias=False)(environment),
    ]
    # Indoors, the field changes about a walker as it does about a cyclist in the street.
    uses_environment = ~np.isin(blueprint.roles or "", ("on_foot", "cycle"))
    # The evidence is passed on with zero weight, for fine-tuning to use: it refits this last layer alone.
    unused = np.zeros((sum(part.shape[-1] for part in evidence), len(modes)))
    kernel = np.vstack([members, within_family, _MAX_ENVIRONMENT_LOGIT * members * uses_environment, unused])
    last = layers.Dense(len(modes), activation="softmax")
    return apply_fixed_layer(last, [kernel, np.zeros(len(modes))], layers.Concatenate()([*logits, *evidence]))
