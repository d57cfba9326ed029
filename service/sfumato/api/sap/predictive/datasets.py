"""SAP's data sets. SAP's point at a HANA table; ours point at an uploaded dataset."""

from contextlib import suppress
from typing import Annotated, Self

from fastapi import Body, Path
from pydantic import Field, model_validator

from sfumato.api.call import Call
from sfumato.api.guard import guarded_router
from sfumato.api.sap.predictive.shapes import Id, Identified, Request, Scale, Shape, Storage
from sfumato.errors import NotFoundError
from sfumato.storage.tables import Dataset, Registration
from sfumato_models.dataset import ColumnSummary, DatasetSummary, TableSummary
from sfumato_models.errors import InputError
from sfumato_models.inputs.column_names import find_name

router = guarded_router("admin", basic=True, prefix="/dataset")


class Location(Request):
    schema_name: str = Field("", alias="schema")
    table: str


class NewDataset(Request):
    location: Location | None = Field(None, examples=[{"schema": "DEMO", "table": "Sales"}])
    hana_url: str | None = Field(None, description="The earlier form: `DEMO/Sales`.")

    @model_validator(mode="after")
    def _needs_a_table(self) -> Self:
        if not (self.location or self.hana_url):
            raise ValueError("Name the table in `location` or `hanaURL`")
        return self

    def schema_and_table(self) -> tuple[str, str]:
        if self.location:
            return self.location.schema_name, self.location.table
        schema, _, table = (self.hana_url or "").rpartition("/")
        return schema, table


class Variable(Shape):
    name: str
    position: int
    storage: Storage
    value: Scale


class VariableUpdate(Shape):
    name: str = Field(examples=["region"])
    value: Scale = Field(examples=["nominal"])


class Registered(Identified):
    name: str
    number_of_rows: int
    number_of_columns: int
    variables: list[Variable]


@router.post("/sync", summary="Register an uploaded table")
def register(call: Call, request: NewDataset) -> Registered:
    """The location `S`, `T` names the dataset `S/T`, `S.T` or else `T`."""
    registrations = call.services.registrations
    dataset = call.services.datasets.get(registrations.locate(*request.schema_and_table()))
    table_of(dataset)
    return _view(registrations.add(dataset), dataset)


@router.get("", summary="List the registered tables")
def list_registered(call: Call) -> list[Registered]:
    views = []
    for registration, dataset in call.services.registrations.all():
        with suppress(InputError):  # since replaced by something that is no table
            views.append(_view(registration, dataset))
    return views


@router.get("/{id}", summary="Get a registered table")
def get_registered(call: Call, id: Id) -> Registered:
    registration = call.services.registrations.get(id)
    return _view(registration, call.services.datasets.get(registration.dataset))


@router.delete("/{id}", summary="Forget a registration", status_code=204)
def unregister(call: Call, id: Id) -> None:
    """The uploaded dataset stays."""
    call.services.registrations.delete(id)


@router.get("/{id}/variable/{position}", summary="Get one variable")
def get_variable(call: Call, id: Id, position: Annotated[int, Path(examples=[0])]) -> Variable:
    variables = get_registered(call, id).variables
    if not 0 <= position < len(variables):
        raise NotFoundError(f"The dataset's variables have positions 0 to {len(variables) - 1}.")
    return variables[position]


@router.post("/{id}/variables/update", summary="Say how variables are to be treated")
def update_variables(
    call: Call,
    id: Id,
    updates: Annotated[
        list[VariableUpdate], Body(examples=[[{"name": "region", "value": "nominal"}]])
    ],
) -> Registered:
    storage = {variable.name: variable.storage for variable in get_registered(call, id).variables}
    scales = {find_name(update.name, storage, "variable"): update.value for update in updates}
    for name, scale in scales.items():
        if scale == "continuous" and storage[name] == "string":
            raise InputError(f"{name!r} holds text, so it cannot be continuous.")
    call.services.registrations.set_scales(id, scales)
    return get_registered(call, id)


def table_of(dataset: Dataset) -> TableSummary:
    tables = DatasetSummary.model_validate(dataset.summary).tables
    if len(tables) != 1:
        raise InputError(f"This takes one table, and {dataset.name!r} holds {len(tables)}.")
    return tables[0]


def _view(registration: Registration, dataset: Dataset) -> Registered:
    table = table_of(dataset)
    variables = [
        Variable(
            name=column.name,
            position=position,
            storage=_storage(column),
            value=registration.scales.get(column.name, _likely_scale(column)),
        )
        for position, column in enumerate(table.columns)
    ]
    return Registered(
        id=registration.id,
        name=dataset.name.rpartition("/")[2],
        number_of_rows=table.rows,
        number_of_columns=len(variables),
        variables=variables,
    )


def _storage(column: ColumnSummary) -> Storage:
    if column.type == "number":
        return "integer" if column.whole else "number"
    return "date" if column.type == "date" else "string"


def _likely_scale(column: ColumnSummary) -> Scale:
    is_flag = column.whole and column.distinct <= 2
    return "nominal" if column.type == "text" or is_flag else "continuous"
