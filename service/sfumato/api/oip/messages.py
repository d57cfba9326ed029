"""The protocol's JSON documents. Unknown fields and parameters are ignored, as it asks."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, NonNegativeInt, SkipValidation

from sfumato_models.runtime.tensors import DATATYPES

Datatype = Annotated[str, Field(json_schema_extra={"enum": list(DATATYPES)})]
Size = Annotated[int, Field(ge=0, lt=2**31)]


class InputParameters(BaseModel):
    binary_data_size: NonNegativeInt | None = None


class RequestInput(BaseModel):
    name: str
    shape: list[Size] = Field(max_length=32)
    datatype: Datatype
    parameters: InputParameters | None = None
    data: SkipValidation[Any] = Field(None, description="The values, flat or nested.")


class OutputParameters(BaseModel):
    binary_data: bool | None = None
    classification: NonNegativeInt = Field(0, description="Give this many `score:index:label`.")


class RequestOutput(BaseModel):
    name: str
    parameters: OutputParameters | None = None


class RequestParameters(BaseModel):
    binary_data_output: bool = False


class InferenceRequest(BaseModel):
    id: str | None = None
    parameters: RequestParameters | None = None
    inputs: list[RequestInput] = Field(max_length=1024)
    outputs: list[RequestOutput] | None = Field(None, max_length=1024)


class TensorMetadata(BaseModel):
    name: str
    datatype: Datatype
    shape: list[int]


class ResponseOutput(TensorMetadata):
    data: list[Any]


class InferenceResponse(BaseModel):
    model_name: str
    model_version: str
    id: str | None = None
    outputs: list[ResponseOutput]


class ModelParameters(BaseModel):
    batchable: bool = Field(description="Whether calls that wait together share a batch.")
    labels: list[str] = Field(description="What the model's scores stand for, where it is known.")


class ModelMetadata(BaseModel):
    name: str
    versions: list[str] = Field(description="Those that are deployed.")
    platform: Literal["onnxruntime_onnx", "numpy"]
    inputs: list[TensorMetadata]
    outputs: list[TensorMetadata]
    parameters: ModelParameters


class ServerMetadata(BaseModel):
    name: str
    version: str
    extensions: list[str]


def request_schema() -> dict[str, Any]:
    """For the documentation. FastAPI never sees this body, since it may end in binary tensors."""
    schema = InferenceRequest.model_json_schema()
    definitions = schema.pop("$defs")

    def inlined(part: Any) -> Any:
        if isinstance(part, dict) and "$ref" in part:
            return inlined(definitions[part["$ref"].rpartition("/")[2]])
        if isinstance(part, dict):
            return {key: inlined(value) for key, value in part.items()}
        return [inlined(item) for item in part] if isinstance(part, list) else part

    tensor = {"name": "X", "shape": [1, 4], "datatype": "FP32", "data": [5.1, 3.5, 1.4, 0.2]}
    return {"schema": inlined(schema), "example": {"inputs": [tensor]}}
