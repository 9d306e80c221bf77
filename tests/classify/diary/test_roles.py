import onnx
import pytest

from runtime import find_legs
from runtime.diary.decoder import decode_segments
from runtime.diary.legs import make_legs
from runtime.diary.totals import compute_modal_split
from runtime.metadata import encode_metadata, write_checksum
from runtime.spec import ModelSpec
from tests.classify.diary.windows import LABELS, SPEC, make_predictions


@pytest.mark.parametrize(
    ("labels", "roles"),
    [(("sitting", "walking"), {}), (("walk", "still"), {"walk": "stationary", "still": "on_foot"})],
)
def test_a_model_file_with_other_labels_gives_the_same_legs(located, threshold_model, tmp_path, labels, roles):
    model = onnx.load(threshold_model)
    model.doc_string = encode_metadata(ModelSpec("renamed", labels, roles=roles))
    (tmp_path / "renamed.onnx").write_bytes(write_checksum(model.SerializeToString()))
    names = dict(zip(("still", "walk"), labels, strict=True))
    legs = find_legs(located, threshold_model, jobs=1)
    assert [leg.trip for leg in legs] == [None, 1, None, 2]
    expected = [leg._replace(mode=names[leg.mode], family=names[leg.mode]) for leg in legs]
    assert find_legs(located, tmp_path / "renamed.onnx", jobs=1) == expected


def test_renaming_every_label_changes_no_leg_trip_or_total():
    names = dict(zip(LABELS, LABELS[3:] + LABELS[:3], strict=True)) | {"road": "x", "rail": "y"}
    renamed_spec = ModelSpec(
        "renamed",
        tuple(map(names.get, LABELS)),
        families={names[label]: names[family] for label, family in SPEC.families.items()},
        roles={names[label]: role for label, role in SPEC.roles.items()},
    )
    day = [("walk", 120), ("bus", 300), ("still", 60), ("bus", 200), ("walk", 60), ("still", 2700), ("bike", 400)]
    predictions = make_predictions(*day)
    renamed_predictions = [
        prediction._replace(probabilities={names[label]: p for label, p in prediction.probabilities.items()})
        for prediction in predictions
    ]
    legs = make_legs("", list(decode_segments(SPEC, predictions)), SPEC, 300)
    renamed = make_legs("", list(decode_segments(renamed_spec, renamed_predictions)), renamed_spec, 300)
    assert [leg.trip for leg in legs] == [1, 1, 1, None, 2]
    assert renamed == [leg._replace(mode=names[leg.mode], family=names[leg.family]) for leg in legs]
    assert compute_modal_split(renamed, renamed_spec).total == compute_modal_split(legs, SPEC).total
