"""Routes as an SVG map: north up, with a scale bar and without tiles."""

import math
from collections.abc import Sequence

import numpy as np

from runtime.diary.routes import Route
from runtime.diary.track import convert_to_degrees
from runtime.report.page import Html, render_tag
from runtime.report.text import format_distance

_WIDTH, _HEIGHT, _MARGIN = 360, 240, 22
_MIN_EXTENT_M = 200.0


def render_map(routes: Sequence[tuple[Route, str, dict[str, str]]]) -> Html:
    """Return a map of `routes`, each given with its tooltip and the attributes of its element."""
    import pymap3d

    positions_m = np.vstack([route.position_m for route, _, _ in routes])
    [(longitude_deg, latitude_deg)] = convert_to_degrees(positions_m[:1])
    east_m, north_m, _ = pymap3d.ecef2enuv(*(positions_m - positions_m[0]).T, latitude_deg, longitude_deg)
    points_m = np.column_stack([east_m, -north_m])
    low_m, high_m, size = points_m.min(axis=0), points_m.max(axis=0), np.array([_WIDTH, _HEIGHT])
    unit_m = (np.maximum(high_m - low_m, _MIN_EXTENT_M) / (size - 2 * _MARGIN)).max()
    points = ((points_m - (low_m + high_m) / 2) / unit_m + size / 2).round(1)
    lines: list[Html] = []
    stays: list[Html] = []  # drawn on top
    stops = np.cumsum([len(route.position_m) for route, _, _ in routes])
    for (_, tooltip, attributes), vertices in zip(routes, np.split(points, stops[:-1]), strict=True):
        outline = "M" + " ".join(f"{x:g} {y:g}" for x, y in vertices.tolist())
        is_stay = len(vertices) == 1
        path = render_tag(
            "path", render_tag("title", tooltip), d=outline + "h0", class_="stay" if is_stay else "route", **attributes
        )
        (stays if is_stay else lines).append(path)
    max_bar_m = unit_m * _WIDTH / 4
    decade_m = 10 ** math.floor(math.log10(max_bar_m))
    bar_m = max(step * decade_m for step in (1, 2, 5) if step * decade_m <= max_bar_m)
    scale = [
        render_tag("path", d=f"M8 {_HEIGHT - 12}v4h{bar_m / unit_m:.1f}v-4", class_="scale"),
        render_tag("text", format_distance(bar_m), x=f"{bar_m / unit_m + 12:.0f}", y=str(_HEIGHT - 7)),
        render_tag("text", "↑ N", x=str(_WIDTH - 28), y="16"),
    ]
    attributes = {"viewBox": f"0 0 {_WIDTH} {_HEIGHT}", "role": "img", "aria_label": "Map of the day's routes"}
    return render_tag("svg", *lines, *stays, *scale, class_="map", **attributes)
