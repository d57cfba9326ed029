"""The folder or bucket where SAP's retraining clients put their data."""

from sfumato.lifecycle.datasets import Datasets
from sfumato.lifecycle.jobs import Jobs
from sfumato.lifecycle.registry import Registry
from sfumato.settings import Settings


class Inbox:
    def __init__(
        self, settings: Settings, datasets: Datasets, jobs: Jobs, registry: Registry
    ) -> None:
        self._settings = settings
        self._datasets = datasets
        self._jobs = jobs
        self._registry = registry
