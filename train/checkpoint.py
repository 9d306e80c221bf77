"""A trained network with everything that conversion and fine-tuning need, in one .keras file.

It is a stock Keras archive with extra members, so `keras.saving.load_model` opens it without this package.
"""

import io
import json
import textwrap
import unicodedata
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import keras
import numpy as np

from runtime.errors import InputError
from runtime.files import write_atomically
from runtime.spec import ModelSpec
from train.roles import rename_labels

FORMAT_VERSION = 3
BUNDLED_DIR = Path(__file__).parent / "checkpoints"
_DOCUMENT_NAME = "tcmh.json"
_MAX_UNPACKED_BYTES = 2**30


@dataclass
class Checkpoint:
    model: keras.Model
    spec: ModelSpec
    fingerprints: frozenset[str] = frozenset()  # of the recordings used for training or validation
    arrays: dict[str, np.ndarray] = field(default_factory=dict)  # summaries of the training data, by purpose
    run: dict[str, Any] = field(default_factory=dict)  # the options and scores of the run that trained it

    @property
    def is_finished(self) -> bool:
        """False for a file that version 0.1 saved in mid-run, which has no replay arrays."""
        return "replay_labels" in self.arrays

    def save(self, path: Path) -> None:
        document = {
            "format": FORMAT_VERSION,
            "spec": self.spec.to_document(),
            "fingerprints": sorted(self.fingerprints),
            "run": self.run,
        }
        with write_atomically(path) as partial:
            self.model.save(partial)
            with zipfile.ZipFile(partial, "a", zipfile.ZIP_DEFLATED) as archive:
                archive.writestr(_DOCUMENT_NAME, json.dumps(document, default=np.generic.item))
                for name, array in self.arrays.items():
                    with archive.open(f"tcmh/{name}.npy", "w") as member:
                        np.save(member, array)


def find_checkpoint(name_or_path: str | Path) -> tuple[Path, str]:
    """Return the path of a bundled name or a file, and its description for messages."""
    bundled = {path.stem: path for path in sorted(BUNDLED_DIR.glob("*.keras"))}
    if isinstance(name_or_path, str) and name_or_path in bundled:
        return bundled[name_or_path], f"bundled {name_or_path}"
    if not Path(name_or_path).is_file():
        raise InputError(f"the model must be a .keras file or one of {', '.join(bundled)}; got {name_or_path}")
    return Path(name_or_path), str(name_or_path)


def is_checkpoint(path: Path) -> bool:
    """Return False if `path` is a .keras file that another program wrote."""
    with _open_archive(path) as archive:
        return _DOCUMENT_NAME in archive.namelist()


def load_keras_model(path: Path) -> keras.Model:
    """Return the model of any .keras file at `path`, without running code from it."""
    with _open_archive(path) as archive:
        # Keras would read weights from an .npz member with pickle allowed.
        if archive.testzip() or "model.weights.h5" not in archive.namelist():
            raise InputError("it is damaged")
        return keras.saving.load_model(path, compile=False, safe_mode=True)


def load_checkpoint(path: Path) -> Checkpoint:
    with _open_archive(path) as archive:
        if _DOCUMENT_NAME not in archive.namelist():
            raise InputError("it was not written by `tcmh train`")
        document = json.loads(archive.read(_DOCUMENT_NAME))
        if document["format"] > FORMAT_VERSION:
            raise InputError(f"it has format {document['format']}, newer than this tcmh reads: upgrade tcmh")
        spec, fingerprints = (
            _normalize_labels(ModelSpec.from_document(document["spec"])),
            frozenset(document["fingerprints"]),
        )
        run = dict(document.get("run", {}))
        arrays = {
            Path(name).stem: np.load(io.BytesIO(archive.read(name)))
            for name in archive.namelist()
            if name.startswith("tcmh/")
        }
    model, signal = load_keras_model(path), spec.signal
    shapes = [tuple(tensor.shape[1:]) for tensor in (*model.inputs, *model.outputs)]
    if shapes != [(signal.sample_count, signal.channel_count), (len(signal.sensors),), (len(spec.labels),)]:
        raise InputError(f"cannot use the checkpoint {path}: its network does not fit its labels and sensors")
    return Checkpoint(model, spec, fingerprints, arrays, run)


@contextmanager
def _open_archive(path: Path) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > _MAX_UNPACKED_BYTES:
                raise InputError(f"it unpacks to more than {_MAX_UNPACKED_BYTES // 2**20} MB")
            yield archive
    except InputError as error:
        raise InputError(f"cannot use the checkpoint {path}: {error}") from error
    except Exception as error:  # zipfile, zlib, NumPy, h5py and Keras each raise their own types
        cause = textwrap.shorten(str(error), 300) or type(error).__name__
        raise InputError(f"cannot use the checkpoint {path}: it is damaged, or is no .keras file ({cause})") from error


def _normalize_labels(spec: ModelSpec) -> ModelSpec:
    """Return `spec` with its labels in NFC form, as data is read, unless that would merge two labels."""
    old_label_by_label = {unicodedata.normalize("NFC", label): label for label in spec.labels}
    return rename_labels(spec, old_label_by_label) if len(old_label_by_label) == len(spec.labels) else spec
