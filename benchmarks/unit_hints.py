"""How often the `--units` hint is correct: python -m benchmarks.unit_hints CORPUS"""

import sys
from collections import Counter
from pathlib import Path

from runtime.readers import read_recording
from runtime.readers.table.headings import QUANTITIES
from runtime.readers.table.unit_hint import PREVIEW_ROWS, Preview, propose_units
from runtime.readers.units import TIME, parse_units

correct, total = Counter(), Counter()
for path in sorted(Path(sys.argv[1]).rglob("*.npz")):
    sensors = read_recording(path).sensors
    if "accelerometer" not in sensors:
        continue
    columns = {TIME: sensors["accelerometer"].time_s[:, None]} | {name: s.values for name, s in sensors.items()}
    for units in ("s,m/s^2,rad/s,uT,hPa", "ms,g,deg/s,gauss,kPa"):
        factors = parse_units(units).factors
        written = {name: values[:PREVIEW_ROWS] / factors[QUANTITIES[name]] for name, values in columns.items()}
        proposed = propose_units({name: Preview(name, values, None, False) for name, values in written.items()})
        total.update(proposed.keys())
        correct.update(quantity for quantity, unit in proposed.items() if unit in units.split(","))
for quantity, count in total.items():
    print(f"{quantity}: {correct[quantity]:,} of {count:,}")
