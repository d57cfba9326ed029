from datetime import timedelta

from sfumato.lifecycle.feedback import Feedback
from sfumato.lifecycle.registry import NewVersion, Registry
from sfumato.lifecycle.sweeper import sweep
from sfumato.settings import Settings
from sfumato.storage.folder import open_storage
from sfumato.storage.tables import Key
from sfumato_models.feedback.corrections import Correction, read_corrections
from sfumato_models.inputs.file import InputFile


def test_photos_outlast_the_sweeper_and_reach_a_job_with_their_labels(tmp_path):
    settings = Settings(data_dir=tmp_path, database_url=None, blob_url=None)
    with open_storage(settings) as (database, blobs):
        registry = Registry(database, blobs, settings.cache_dir)
        version = registry.add_version("parts", NewVersion("image-classification", "trained", {}))
        feedback = Feedback(database, blobs, settings)
        for content, label in ((b"1", "nut"), (b"2", "bolt"), (b"1", "washer")):
            correction = Correction({}, {"label": label}, InputFile.from_bytes("a.jpg", content))
            feedback.add(version, Key(name="admin", role="admin"), [correction])
        for _ in range(2):
            sweep(database, blobs, timedelta(0))
        count, pinned = feedback.pin("parts")
        files = [InputFile.from_path(blob["name"], blobs.local(blob).path) for blob in pinned]
        learned = [(one.photo.read(), one.answers["label"]) for one in read_corrections(files)]
    assert (count, learned) == (2, [(b"2", "bolt"), (b"1", "washer")])
