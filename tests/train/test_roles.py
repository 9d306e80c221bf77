import pytest

from runtime import InputError
from runtime.spec import ModelSpec
from train.roles import override_labels, warn_missing_roles

LABELS = ("still", "walk", "bike", "train", "subway", "hiking", "e-scooter", "pod", "lopen")
SPEC = ModelSpec("test", LABELS, families={"train": "rail", "subway": "rail"}, roles={"lopen": "on_foot"})


@pytest.mark.parametrize(
    ("roles", "families", "changed_roles"),
    [
        ({}, {"hiking": "walk", "e-scooter": "bike"}, {}),
        ({}, {"pod": "walk"}, {"pod": "on_foot"}),
        ({}, {"pod": "train"}, {"pod": "vehicle"}),
        ({}, {"e-scooter": "road"}, {"e-scooter": "vehicle"}),
        ({}, {"lopen": "te voet", "pod": "te voet"}, {"pod": "on_foot"}),
        ({"Pod": "On-Foot"}, {}, {"pod": "on_foot"}),
        ({"train": "none"}, {}, {"train": "none", "subway": "none"}),
        ({"pod": "vehicle"}, {"pod": "bike"}, {"pod": "vehicle", "bike": "vehicle"}),
    ],
)
def test_overrides_change_only_the_expected_roles(roles, families, changed_roles):
    assert (SPEC.roles["hiking"], SPEC.roles["e-scooter"], SPEC.roles["pod"]) == ("on_foot", "cycle", "none")
    spec = override_labels(SPEC, roles, families)
    assert spec.roles == SPEC.roles | changed_roles
    assert override_labels(spec, roles, families) == spec


def test_family_with_two_roles_is_rejected():
    with pytest.raises(InputError, match="family active must share one role"):
        override_labels(SPEC, {}, {"walk": "active", "bike": "active"})


def test_missing_roles_get_warnings(capsys):
    warn_missing_roles(override_labels(SPEC, {"pod": "cycle"}))
    assert not capsys.readouterr().err
    warn_missing_roles(override_labels(SPEC, {"still": "none"}))
    warnings = capsys.readouterr().err
    assert "the role of still, pod is none" in warnings and "no label has the role stationary" in warnings
