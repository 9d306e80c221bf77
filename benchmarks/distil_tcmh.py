"""Train TCMH on the probabilities of a teacher checkpoint, as the bundled `tcmh` was.

python -m benchmarks.distil_tcmh --data CORPUS --teacher tcmh-lite --out tcmh.keras
"""

from dataclasses import replace
from pathlib import Path

import click
import numpy as np

from runtime.console import handle_user_errors
from runtime.errors import InputError
from train.backend import disable_tensor_float32, start_keras
from train.commands.options import data_options
from train.data.load import DataChoice, load_windows
from train.data.modes import get_family_indices
from train.data.splits import split_windows

start_keras()

import keras  # noqa: E402

from train.checkpoint import find_checkpoint, load_checkpoint  # noqa: E402
from train.fitting.files import lock_output  # noqa: E402
from train.fitting.training import build_untrained_checkpoint, train_checkpoint  # noqa: E402
from train.fitting.types import TrainingOptions  # noqa: E402
from train.networks.tcmh.recipe import TCMH  # noqa: E402
from train.networks.varied_feed import VariedFeed  # noqa: E402

# A teacher's probabilities differ little within a family, so an unweighted loss would hardly train that distinction.
WITHIN_FAMILY_WEIGHT = 5
THREAD_COUNT = 6  # one thread augments windows more slowly than a GPU trains on them


@click.command()
@data_options()
@click.option("--teacher", "teacher_name", required=True, help="A checkpoint with the same labels and sensors.")
@click.option("--from", "start_name", help="Continue from this TCMH, instead of a new one.")
@click.option("--test-fold", type=int, help="Hold out this fold, which the teacher must not have seen either.")
@click.option("--tied-windows", default=128_000, show_default=True, help="The budget of pretraining.")
@click.option("--windows", default=1600, show_default=True, help="The budget of the whole network.")
@click.option("--batch-size", default=16, show_default=True)
@click.option("--seed", default=0, show_default=True)
@click.option("--out", type=click.Path(path_type=Path), required=True)
@handle_user_errors()
def main(
    data: DataChoice,
    teacher_name: str,
    start_name: str | None,
    test_fold: int | None,
    tied_windows: int,
    windows: int,
    batch_size: int,
    seed: int,
    out: Path,
) -> None:
    split = split_windows(load_windows(data, TCMH.training_signal), "none", seed, test_fold)
    teacher = load_checkpoint(find_checkpoint(teacher_name)[0])
    if (teacher.spec.labels, teacher.spec.signal.sensors) != (split.train.labels, TCMH.signal.sensors):
        raise InputError("the teacher must have the labels of --labels, in that order, and all five sensors")
    feed, loss = build_teacher_feed(teacher.model), build_distillation_loss(split.train.labels)
    recipe = replace(
        TCMH,
        feed=feed,
        loss=loss,
        batch_size=batch_size,
        gpu_batch_size=None,
        feed_thread_count=THREAD_COUNT,
        pretraining_window_count=tied_windows,
    )
    options = TrainingOptions(epochs=windows / len(split.train), seed=seed)
    start = (
        load_checkpoint(find_checkpoint(start_name)[0])
        if start_name
        else build_untrained_checkpoint(recipe, split, options)
    )
    start.fingerprints |= teacher.fingerprints  # the teacher's training data reaches the student
    if start.fingerprints & split.test.fingerprints():
        raise InputError(f"the teacher or the starting model has seen recordings of fold {test_fold}")
    with lock_output(out) as files:
        files.save_checkpoint(train_checkpoint(start, recipe, split, options, files))


def build_teacher_feed(teacher: keras.Model) -> type[VariedFeed]:
    class TeacherFeed(VariedFeed):
        def steps(self, first_step):
            for inputs, _ in super().steps(first_step):
                with disable_tensor_float32():
                    targets = teacher.predict_on_batch(list(inputs))
                yield inputs, targets

    return TeacherFeed


def build_distillation_loss(labels: tuple[str, ...]):
    families = get_family_indices(labels)
    members = np.eye(max(families) + 1, dtype=np.float32)[list(families)]

    def compute_loss(targets, probabilities):
        mode_loss = keras.losses.categorical_crossentropy(targets, probabilities)
        family_loss = keras.losses.categorical_crossentropy(targets @ members, probabilities @ members)
        return family_loss + WITHIN_FAMILY_WEIGHT * (mode_loss - family_loss)

    return compute_loss


if __name__ == "__main__":
    main()
