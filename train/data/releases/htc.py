"""HTC's two layouts: a table of tagged samples, and a log that has such samples among other lines."""

from collections import Counter
from functools import partial

import numpy as np
import polars as pl

from runtime.console import log_message
from runtime.errors import InputError
from runtime.sensors import Recording, Samples
from runtime.spec import SignalSpec
from runtime.windowing.buffer import MAX_MAGNITUDE
from runtime.windowing.windower import Window, Windower
from train.data.modes import PAPER_MODES
from train.data.releases.label_codes import Sink, compute_label_codes, get_start_times
from train.data.releases.parts import Part
from train.data.releases.text import BadLineError, parse_blocks, read_columns

_TAGS = {"accelerometer": "A", "gyroscope": "G", "magnetometer": "M"}
_COLUMN_TYPES = dict(enumerate([pl.Float64, pl.Enum(list(_TAGS.values())), pl.Float32, pl.Float32, pl.Float32]))
_NUMBER = r"(?i:[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|nan|inf|infinity))"
_VALUES = rf"(?P<x>{_NUMBER})\s+(?P<y>{_NUMBER})\s+(?P<z>{_NUMBER})\s*$"
# By file key: which lines must be samples, the pattern of a sample, and the error message.
_GRAMMARS = {
    "table": (r"\S", rf"^\s*(?P<t>\d+)\s+(?P<tag>[AGM])\s+{_VALUES}", "it must be a time in ns, A, G or M, and x y z"),
    "log": (r"\d\s+[AGM]:", rf"(?P<t>\d+)\s+(?P<tag>[AGM]):\s*{_VALUES}", "three numbers must follow the sensor's tag"),
}


def parse_htc(part: Part, signal: SignalSpec, sink: Sink) -> Counter[str]:
    """Pass the windows of `part` to `sink`, and return fault counts. Holds the file in memory: about 10 MB an hour."""
    ((key, path),) = part.files.items()
    blocks = list(parse_blocks(path, partial(_parse_block, key)))
    if not blocks:
        return Counter()
    sensors = {
        sensor: Samples(*map(np.concatenate, zip(*(block[sensor] for block in blocks), strict=True)))
        for sensor in _TAGS
    }
    invalid_s = np.sort(
        np.concatenate([time_s[~(np.abs(values) < MAX_MAGNITUDE).all(axis=1)] for time_s, values in sensors.values()])
    )
    windows: list[Window] = []
    windower = Windower(signal, windows.append, signal.window_s)
    try:
        windower.push_recording(Recording({name: samples for name, samples in sensors.items() if len(samples.time_s)}))
    except InputError as error:  # one invalid trip must not abort the load
        log_message(f"Skipped {path}: {error}")
        return windower.faults
    # Only invalid samples affect the codes. A sentinel after all windows keeps the array non-empty.
    time_s = np.append(invalid_s, np.inf)
    label = np.full(len(time_s), PAPER_MODES.index(str(part.label)) + 1)
    start_s = get_start_times(windows)
    sink(windows, compute_label_codes(start_s, signal.window_s, time_s, label, np.isfinite(time_s)), start_s)
    return windower.faults


def _parse_block(key: str, block: bytes) -> dict[str, Samples]:
    table = read_columns(block, "\t", 5, _COLUMN_TYPES) if key == "table" else None
    if table is None:
        must_match, pattern, rule = _GRAMMARS[key]
        lines = pl.Series([block.decode("ascii", "replace")]).str.split("\n")[0]
        fields = lines.str.extract_groups(pattern).struct.unnest()
        unmatched = fields["t"].is_null().arg_true()
        bad = unmatched.filter(lines[unmatched].str.contains(must_match))
        if len(bad):
            raise BadLineError(bad[0], rule)
        table = fields.drop_nulls().cast(dict(zip(fields.columns, _COLUMN_TYPES.values(), strict=True)))
    time_s, codes = table[:, 0].to_numpy() / 1e9, table[:, 1].to_physical().to_numpy()
    values = table[:, 2:].to_numpy().T
    rows = {sensor: np.flatnonzero(codes == code) for code, sensor in enumerate(_TAGS)}
    return {sensor: Samples(time_s[indices], values.take(indices, axis=1).T) for sensor, indices in rows.items()}
