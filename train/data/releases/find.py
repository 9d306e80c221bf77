"""Detection of SHL and HTC by file names, in any letter case and at any unpacking depth."""

import re
from collections.abc import Iterator
from pathlib import Path

from runtime.console import log_message
from runtime.errors import InputError
from runtime.sensors import DEFAULT_SENSORS
from train.data.releases.parts import Part, Release

SHL_PREFIXES = dict(zip(DEFAULT_SENSORS, ("acc", "lacc", "gyr", "mag", "pressure"), strict=True))
THREE_SENSORS = ("accelerometer", "gyroscope", "magnetometer")
_SHL_POSITION = re.compile("hand|bag|hips|torso")
_FOLDS = {"train": 1, "valid": 2, "test": 3}
_HTC_MODES = {
    **{mode: mode for mode in ("still", "walk", "run", "bike", "car", "bus", "train", "subway")},
    **{"bicycle": "bike", "mrt": "subway", "metro": "subway"},
    **dict.fromkeys(("motor", "motorcycle", "hsr")),  # excluded in the paper
}
_HTC_LINE = re.compile(rb"\d+[\t ]+[AGM][\t ]+\S+[\t ]+\S+[\t ]+\S+")
_MAX_DEPTH = 4


def find_release(root: Path) -> Release | None:
    """Return the release under `root`, or None if it holds neither SHL nor HTC."""
    if not root.is_dir() or "manifest.csv" in _list_children(root):
        return None
    root = root.resolve()
    shl: list[Part] = []
    htc: list[Part] = []
    for directory, children in _walk_directories(root, _MAX_DEPTH):
        shl += _find_shl_parts(root, directory, children)
        htc += _find_htc_parts(root, directory, children)
    if shl and htc:
        raise InputError(f"{root} holds both SHL and HTC: point --data at one of them")
    return Release("SHL" if shl else "HTC", root, shl or htc) if shl or htc else None


def list_frame_keys(sensor: str) -> list[str]:
    """Return the lower-case stems of the frame files that hold `sensor`."""
    return ["pressure"] if sensor == "pressure" else [f"{SHL_PREFIXES[sensor]}_{axis}" for axis in "xyz"]


def _find_shl_parts(root: Path, directory: Path, children: dict[str, Path]) -> Iterator[Part]:
    files = {name.removesuffix(".txt"): path for name, path in children.items() if name.endswith(".txt")}
    motions = {name.removesuffix("_motion"): path for name, path in files.items() if name.endswith("_motion")}
    motions = {position: path for position, path in motions.items() if _SHL_POSITION.fullmatch(position)}
    if "label" not in files:
        if motions:
            raise InputError(f"{directory} has motion files but no Label.txt")
        return  # such as a challenge's test set
    for position, path in motions.items():
        user = re.fullmatch(r"user(\d+)", directory.parent.name.lower())
        day = f"{directory.parent.name}/{directory.name.lower().removeprefix('m')}".lower()
        path_by_key = {"motion": path, "label": files["label"]}
        yield Part(
            _get_name(root, path), "days", path_by_key, DEFAULT_SENSORS, day, int(user[1]) if user else None, position
        )

    path_suffix = f"{directory.name}/{directory.parent.name}".lower()
    position_match, split_name = _SHL_POSITION.search(directory.name.lower()), re.search("|".join(_FOLDS), path_suffix)
    group_and_fold = (split_name[0] if split_name else "all", _FOLDS[split_name[0]] if split_name else None)
    grouping = (*group_and_fold, position_match[0] if position_match else None)
    if "acc" in files:
        path_by_key = {key: files[key] for key in ("acc", "gyr", "mag", "label") if key in files}
        sensors = tuple(sensor for sensor in THREE_SENSORS if SHL_PREFIXES[sensor] in path_by_key)
        yield Part(_get_name(root, directory), "continuous", path_by_key, sensors, *grouping)
    elif any(key in files for key in (*list_frame_keys("accelerometer"), *list_frame_keys("linear_acceleration"))):
        sensors = tuple(sensor for sensor in DEFAULT_SENSORS if any(key in files for key in list_frame_keys(sensor)))
        required = ["label", *(key for sensor in sensors for key in list_frame_keys(sensor))]
        missing = [f"{key.capitalize()}.txt" for key in required if key not in files]
        if missing:
            raise InputError(f"{directory} lacks {', '.join(missing)}")
        path_by_key = {key: files[key] for key in required}
        orders = (
            path for name, path in (files | _find_sibling_order_file(directory)).items() if name.endswith("order")
        )
        if order := next(orders, None):
            path_by_key["order"] = order
        yield Part(_get_name(root, directory), "frames", path_by_key, sensors, *grouping)


def _find_sibling_order_file(directory: Path) -> dict[str, Path]:
    """Return the order file next to `directory`, by key. It is a separate download, so it may be unpacked there."""
    path = directory.parent / f"{directory.name}_order.txt"
    return {"order": path} if path.is_file() else {}


def _find_htc_parts(root: Path, directory: Path, children: dict[str, Path]) -> Iterator[Part]:
    if split_name := re.fullmatch("data_raw_(train|test)ing", directory.name.lower()):
        for mode_directory in _list_subdirectories(_exclude_backups(children)):
            label = _get_htc_label(mode_directory)
            for position_directory in (
                _list_subdirectories(_exclude_backups(_list_children(mode_directory))) if label else []
            ):
                for path in _list_files(position_directory):
                    if path.suffix.lower() == ".log":
                        # Logs of one name in two positions may be one trip.
                        group = f"{split_name[1]}/{label}/{path.relative_to(position_directory).as_posix()}"
                        grouping = (group, _FOLDS[split_name[1]], _strip_code(position_directory))
                        yield Part(_get_name(root, path), "htc", {"log": path}, THREE_SENSORS, *grouping, label)
        return
    # A user's own recordings may be in directories of these names, so the content decides.
    mode_directories = _list_subdirectories({name: path for name, path in children.items() if name in _HTC_MODES})
    is_vehicles = directory != root and directory.name.lower() == "vehicle"
    if "vehicle" in children and children["vehicle"].is_dir():
        mode_directories += _list_subdirectories(_exclude_backups(_list_children(children["vehicle"])))
    if is_vehicles or not any(_has_htc_content(mode_directory) for mode_directory in mode_directories):
        return
    for mode_directory in mode_directories:
        label = _get_htc_label(mode_directory)
        for path in _list_files(mode_directory) if label else []:
            yield Part(
                _get_name(root, path), "htc", {"table": path}, THREE_SENSORS, _get_name(root, path), None, None, label
            )


def _has_htc_content(directory: Path) -> bool:
    path = next((path for path in _list_files(directory) if path.stat().st_size), None)
    if path is None:
        return False
    with path.open("rb") as file:
        return bool(_HTC_LINE.match(file.read(200).lstrip(b"\xef\xbb\xbf \r\n")))


def _get_htc_label(directory: Path) -> str | None:
    if _strip_code(directory) not in _HTC_MODES:
        log_message(f"Skipped {directory}: its name is not one of {', '.join(filter(_HTC_MODES.get, _HTC_MODES))}.")
    return _HTC_MODES.get(_strip_code(directory))


def _strip_code(directory: Path) -> str:
    return re.sub(r"^\d+_", "", directory.name.lower())


def _get_name(root: Path, path: Path) -> str:
    return path.name if path == root else path.relative_to(root).as_posix()


def _list_children(directory: Path) -> dict[str, Path]:
    return {path.name.lower(): path for path in sorted(directory.iterdir()) if not path.name.startswith((".", "__"))}


def _exclude_backups(children: dict[str, Path]) -> dict[str, Path]:
    """Return `children` without the names that contain ~, which are HTC's backup files."""
    return {name: path for name, path in children.items() if "~" not in name}


def _list_subdirectories(children: dict[str, Path]) -> list[Path]:
    return [path for path in children.values() if path.is_dir()]


def _walk_directories(directory: Path, depth: int) -> Iterator[tuple[Path, dict[str, Path]]]:
    children = _list_children(directory)
    yield directory, children
    for child in _list_subdirectories(children) if depth else []:
        yield from _walk_directories(child, depth - 1)


def _list_files(directory: Path) -> Iterator[Path]:
    for _, children in _walk_directories(directory, 2 * _MAX_DEPTH):
        yield from (path for path in children.values() if path.is_file() and "~" not in _get_name(directory, path))
