"""Assigns rows to the clusters that training found."""

from typing import Self

import numpy as np
from pydantic import BaseModel, Field, model_validator

from sfumato_models.errors import InvalidModelError
from sfumato_models.files import ModelFiles
from sfumato_models.runtime.onnx import Device
from sfumato_models.stored import JsonFile
from sfumato_models.tables.clusters.space import Axes, CategoryAxes, assign
from sfumato_models.tables.columns import Doubles
from sfumato_models.tables.model import Prediction, Results, TableModel, TextOf

CLUSTERS = "clusters.json"


class Cluster(BaseModel, allow_inf_nan=False):
    name: str
    traits: list[str]
    centre: list[float]


class Clusters(JsonFile):
    space: list[Axes]
    clusters: list[Cluster] = Field(min_length=1)
    """The largest first."""

    @model_validator(mode="after")
    def _has_centres_in_its_space(self) -> Self:
        if {len(one.centre) for one in self.clusters} != {sum(axes.width for axes in self.space)}:
            raise ValueError("its centres do not fit its axes")
        return self


class TableClusters(TableModel):
    explained_batch_size = TableModel.batch_size

    def __init__(self, files: ModelFiles, device: Device) -> None:
        super().__init__(files, device)
        stored = Clusters.load(files, CLUSTERS)
        are_categories = [isinstance(axes, CategoryAxes) for axes in stored.space]
        if are_categories != (self.preparation.categories > 0).tolist():
            raise InvalidModelError(f"{CLUSTERS} does not fit the model's columns.")
        self._space, self._clusters = stored.space, stored.clusters
        self._centres = np.array([cluster.centre for cluster in stored.clusters])
        self._names = np.array([cluster.name for cluster in stored.clusters], object)

    def predictions(self, features: Doubles, explain: bool) -> list[Prediction]:
        labels, distances = assign(self._space, self._centres, features)
        self.watch.record(features, labels)
        return [
            {"value": label, "name": self._names[label], "distance": distance}
            | ({"traits": self._clusters[label].traits} if explain else {})
            for label, distance in zip(labels.tolist(), distances.tolist(), strict=True)
        ]

    def results(self, features: Doubles, text_of: TextOf) -> Results:
        labels, distances = assign(self._space, self._centres, features)
        return {"cluster": labels, "cluster_name": self._names[labels], "distance": distances}
