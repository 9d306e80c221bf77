from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from runtime.diary import decoder
from runtime.diary.decoder import decode_segments
from tests.classify.diary.windows import LABELS, SPEC, make_predictions

WALK = ("walk", 60)


def decode_spans(*legs, **options):
    return [(s.start_s, s.end_s, s.family) for s in decode_segments(SPEC, make_predictions(*legs, **options))]


def decode_families(*legs, **options):
    return [family for _, _, family in decode_spans(*legs, **options)]


def test_boundaries_are_not_late():
    assert decode_spans(("still", 100), WALK, ("car", 300), WALK) == [
        (0, 100, "still"),
        (100, 160, "walk"),
        (160, 460, "road"),
        (460, 520, "walk"),
    ]


@pytest.mark.parametrize("hop_s", [1, 5])
def test_legs_last_at_any_hop(hop_s):
    assert decode_families(WALK, ("still", 30), WALK, ("car", 20), WALK, hop_s=hop_s) == ["walk"]
    assert decode_families(WALK, ("still", 45), WALK, hop_s=hop_s) == ["walk", "still", "walk"]


@pytest.mark.parametrize(("label", "family"), [("bus", "road"), ("train", "rail"), ("bike", "bike")])
def test_a_stop_is_not_a_stay(label, family):
    ride = (label, 300)
    assert decode_families(WALK, ride, ("still", 120), ride, WALK) == ["walk", family, "walk"]
    assert decode_families(WALK, ride, ("still", 900), ride, WALK) == ["walk", family, "still", family, "walk"]


def test_vehicles_are_boarded_on_foot():
    assert decode_families(("train", 300), ("car", 60), ("train", 300)) == ["rail"]
    assert decode_families(("train", 300), WALK, ("car", 120), WALK, ("train", 300)) == [
        "rail",
        "walk",
        "road",
        "walk",
        "rail",
    ]
    assert decode_families(("still", 600), ("car", 60), ("still", 600)) == ["still"]


def test_a_long_ride_needs_no_walk():
    """As for a board that is fixed in a vehicle."""
    assert decode_families(("still", 900), ("car", 600), ("still", 900)) == ["still", "road", "still"]


def test_one_ride_has_one_mode_from_all_its_windows():
    [ride] = decode_segments(SPEC, make_predictions(("car", 100), ("bus", 400), ("still", 60), ("car", 50)))
    assert (ride.mode, ride.family) == ("bus", "road")
    assert 0.5 < ride.confidence < 0.93


def test_short_gaps_are_bridged_and_long_ones_are_unknown():
    assert decode_spans(WALK, (None, 100), WALK, (None, 20), ("still", 60), (None, 600), ("still", 60)) == [
        (0, 230, "walk"),
        (230, 300, "still"),
        (300, 900, "unknown"),
        (900, 960, "still"),
    ]


def test_a_reset_of_the_clock_starts_again():
    segments = decode_segments(SPEC, make_predictions(WALK, start_s=500) + make_predictions(WALK))
    assert [segment[:3] for segment in segments] == [(500, 560, "walk"), (0, 60, "walk")]


@given(
    st.lists(st.tuples(st.sampled_from([*LABELS, None]), st.integers(1, 60).map(lambda n: 5 * n)), max_size=12),
    st.sampled_from([1, 5]),
)
def test_segments_tile_the_recording(legs, hop_s):
    predictions = make_predictions(*legs, hop_s=hop_s)
    segments = list(decode_segments(SPEC, predictions))
    assert all(before.end_s == after.start_s and before.family != after.family for before, after in pairwise(segments))
    assert all(segment.duration_s > 0 and 0 <= segment.confidence <= 1 for segment in segments)
    assert [s.start_s for s in segments[:1]] == [p.start_s for p in predictions[:1]]
    assert [s.end_s for s in segments[-1:]] == [p.end_s for p in predictions[-1:]]


def test_decoding_in_blocks_equals_decoding_at_once(monkeypatch):
    day = [WALK, ("bus", 300), ("still", 90), ("car", 30), ("bus", 200), WALK, ("still", 700)] * 5
    at_once = decode_spans(*day)
    monkeypatch.setattr(decoder, "_BLOCK_WINDOW_COUNT", 97)
    assert decode_spans(*day) == at_once


@pytest.mark.parametrize("rest_s", [60, 180])
def test_rest_at_the_ends_of_a_recording_is_no_part_of_a_ride(rest_s):
    assert decode_spans(("still", rest_s), ("train", 300), ("still", rest_s)) == [
        (0, rest_s, "still"),
        (rest_s, rest_s + 300, "rail"),
        (rest_s + 300, 2 * rest_s + 300, "still"),
    ]


def test_a_short_recording_of_a_ride_is_a_ride():
    assert decode_families(("bus", 15)) == ["road"]
