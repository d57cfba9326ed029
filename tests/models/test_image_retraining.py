import logging
import subprocess
import sys

import numpy as np
import pytest

from sfumato_models.dataset import DatasetSummary, Upload
from sfumato_models.errors import InputError, InvalidModelError
from sfumato_models.images.classifier import RetrainedClassifier
from sfumato_models.images.protocols import ImageClassifier
from sfumato_models.images.task import TASK
from sfumato_models.inputs.file import InputFile
from sfumato_models.inputs.images import Preprocessing, read_image
from sfumato_models.task import TrainingContext
from tests.labelled_photos import COLOURS, colour_backbone, photo, photos
from tests.samples import zip_of


@pytest.fixture
def train(tmp_path_factory):
    backbone = colour_backbone(tmp_path_factory.mktemp("backbone"))
    cache_dir = tmp_path_factory.mktemp("cache")

    def train(members, incumbent=None, progress=lambda share, stage: None, **options):
        context = TrainingContext(
            tmp_path_factory.mktemp("model"),
            cache_dir,
            "cpu",
            lambda name: backbone,
            progress,
            incumbent and incumbent.files,
        )
        archive = members if isinstance(members, bytes) else zip_of(members)
        dataset = [Upload(InputFile.from_bytes("photos.zip", archive))]
        return TASK.train(dataset, TASK.options(**options), context)

    return train


def unseen():
    return [InputFile.from_bytes(colour, photo(colour, 999)) for colour in COLOURS]


def mislabelled(members):
    return {name.replace("red/", "green/r"): data for name, data in members.items()}


def test_five_photos_a_class_give_a_model_that_learned_from_all_of_them(train):
    trained = train(photos(range(5)))
    model = RetrainedClassifier(trained.files, "cpu")
    assert isinstance(model, ImageClassifier)
    assert [model.labels[scores.argmax()] for scores in model.classify(unseen())] == list(COLOURS)
    assert trained.report["splits"] == {"training": 12, "validation": 0, "test": 3}
    assert (trained.metrics["accuracy"], trained.report["trained_on"]) == (1, 15)


def test_the_reported_scores_are_those_that_the_stored_model_gives(train):
    wrong = photo("red", 50)
    trained = train(photos(range(8), "train/") | {"test/blue/wrong.png": wrong})
    [scores] = RetrainedClassifier(trained.files, "cpu").classify([InputFile.from_bytes("", wrong)])
    [mistake] = trained.report["mistakes"]
    assert mistake["name"] == "test/blue/wrong.png"
    assert mistake["score"] == pytest.approx(scores.max(), abs=1e-4)


def test_alone_batched_and_as_tensors_it_answers_the_same(train):
    model = RetrainedClassifier(train(photos(range(5))).files, "cpu")
    alone = [model.classify([file])[0] for file in unseen()]
    pixels = np.stack([read_image(file, Preprocessing(width=8, height=8)) for file in unseen()])
    np.testing.assert_allclose(model.classify(unseen()), alone, atol=1e-5)
    np.testing.assert_allclose(model.tensors.run({"pixels": pixels})["probabilities"], alone, 1e-4)


def test_a_second_job_computes_no_vector_and_gives_the_same_model(train, caplog):
    first = train(photos(range(5)))
    with caplog.at_level(logging.INFO):
        second = train(photos(range(5), "renamed/"))
    assert "15 vectors are cached, and 0 are computed." in caplog.messages
    assert first.files["head.npz"].sha256 == second.files["head.npz"].sha256


def test_progress_only_rises(train):
    shares = []
    train(photos(range(5)), progress=lambda share, stage: shares.append(share), search="grid")
    assert shares == sorted(shares)
    assert 0 == shares[0] < 0.9 < shares[-1] <= 1


def test_a_cut_photo_is_skipped_and_reported(train):
    trained = train(photos(range(5)) | {"red/cut.png": photo("red", 7)[:60]})
    [skip] = trained.report["skipped"]
    assert skip["name"] == "red/cut.png"
    assert "cut short" in skip["reason"]


def test_a_class_of_unreadable_photos_does_not_count(train):
    cut = {f"blue/{number}.png": photo("blue", number)[:60] for number in range(5)}
    with pytest.raises(InputError, match="only the class 'red'"):
        train(photos(range(5), colours=["red"]) | cut)


def test_a_photo_under_two_labels_is_pointed_out(train):
    notes = train(photos(range(5)) | {"blue/copy.png": photo("red", 0)}).report["notes"]
    assert "another label" in notes[0]


@pytest.mark.parametrize(
    ("kind", "classes", "message"),
    [
        ("tables", {}, "holds tables"),
        ("images", {}, "folder named after its class"),
        ("images", {"cat": 9}, "only the class 'cat'"),
        ("images", {"cat": 9, "dog": 1}, "more than one image each"),
    ],
)
def test_what_the_summary_shows_is_refused_at_submission(kind, classes, message):
    with pytest.raises(InputError, match=message):
        TASK.check(DatasetSummary(kind=kind, rows=9, classes=classes), TASK.options())


@pytest.mark.parametrize("missing", ["head.npz", "backbone/model.onnx"])
def test_a_version_that_lacks_a_file_is_refused(train, missing):
    files = dict(train(photos(range(5))).files)
    del files[missing]
    with pytest.raises(InvalidModelError):
        RetrainedClassifier(files, "cpu")


def test_a_clearly_better_incumbent_is_named(train):
    good = train(photos(range(10)))
    members = mislabelled(photos(range(10), "train/")) | {"train/red/1.png": photo("blue", 77)}
    bad = train(members | photos(range(20, 30), "test/"), incumbent=good)
    assert "100.0% against this version's 66.7% on 30" in bad.worse_than_incumbent


def test_a_class_that_the_incumbent_lacks_counts_against_it(train, caplog):
    narrow = train(photos(range(30), colours=["red", "blue"]))
    with caplog.at_level(logging.INFO):
        assert train(photos(range(30)), incumbent=narrow).worse_than_incumbent is None
    assert "scores 66.7% against this version's 100.0% on 90" in caplog.text


def test_an_incumbent_is_compared_even_on_the_photos_it_trained_on(train, caplog):
    incumbent = train(photos(range(10), "train/") | photos(range(10, 20), "val/"))
    with caplog.at_level(logging.INFO):
        train(photos(range(5)), incumbent=incumbent)
    assert "on 15 held-out items" in caplog.text


def test_serving_and_checking_import_no_training_library():
    modules = "sfumato_models.images.classifier, sfumato_models.images.task, sfumato_models.summary"
    script = f"import sys, {modules}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"scipy", "sklearn", "optuna", "pyarrow"}.intersection(loaded)
