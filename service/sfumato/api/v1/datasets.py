"""Upload, list and delete datasets."""

from datetime import datetime
from typing import Annotated, Any

from fastapi import File, Form, Path, UploadFile
from pydantic import ConfigDict, Field

from sfumato.api.call import Call
from sfumato.api.guard import guarded_router
from sfumato.api.v1.common import Listing, Paging
from sfumato.storage.tables import Dataset
from sfumato_models.dataset import DatasetSummary, Upload
from sfumato_models.inputs.table_options import TableOptions

router = guarded_router("admin", body="dataset", prefix="/v1/datasets", tags=["Datasets"])

Name = Annotated[str, Path(examples=["photos"])]


class DatasetForm(TableOptions):
    model_config = ConfigDict(extra="forbid")

    files: list[UploadFile] = File(description="Archives of label folders, or tables.")

    def uploads(self, call: Call) -> list[Upload]:
        options = TableOptions(**{name: getattr(self, name) for name in TableOptions.model_fields})
        files = call.inputs(self.files, call.services.settings.dataset_rules)
        return [Upload(file, options) for file in files]


class DatasetView(DatasetSummary):
    name: str = Field(examples=["photos"])
    sha256: str
    size: int = Field(description="Bytes, as uploaded.")
    created_at: datetime
    updated_at: datetime


Uploaded = Annotated[DatasetForm, Form(media_type="multipart/form-data")]


@router.get("", summary="List datasets")
def list_datasets(call: Call, window: Paging) -> Listing[DatasetView]:
    page = call.services.datasets.page(window)
    return Listing(items=[_view(dataset) for dataset in page.items], total=page.total)


@router.put("/{name:path}", summary="Upload or replace a dataset")
def put_dataset(call: Call, name: Name, form: Uploaded) -> DatasetView:
    """Jobs that are already submitted keep the data they were given."""
    return _view(call.services.datasets.put(name, form.uploads(call)))


@router.post("/{name:path}", summary="Append to a dataset")
def append_to_dataset(call: Call, name: Name, form: Uploaded) -> DatasetView:
    return _view(call.services.datasets.append(name, form.uploads(call)))


@router.get("/{name:path}", summary="Get a dataset's summary")
def get_dataset(call: Call, name: Name) -> DatasetView:
    return _view(call.services.datasets.get(name))


@router.delete("/{name:path}", summary="Delete a dataset", status_code=204)
def delete_dataset(call: Call, name: Name) -> None:
    call.services.datasets.delete(name)


def _view(dataset: Dataset) -> DatasetView:
    stored: dict[str, Any] = vars(dataset) | dataset.summary
    return DatasetView(**stored, size=sum(blob["size"] for blob in dataset.uploads))
