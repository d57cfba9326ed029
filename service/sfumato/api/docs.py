"""The OpenAPI document, and Swagger UI served from this server alone."""

from importlib.resources import files
from typing import Any, Literal

from fastapi import FastAPI, Response
from fastapi.openapi.docs import get_swagger_ui_html
from fastapi.openapi.utils import get_openapi
from fastapi.responses import FileResponse, HTMLResponse
from fastapi.routing import iter_route_contexts

from sfumato.api.call import Call, JsonResponse
from sfumato.api.examples import prefill
from sfumato.api.guard import guarded_router
from sfumato.api.v1.problems import Problem

Asset = Literal["swagger-ui-bundle.js", "swagger-ui.css", "favicon-32x32.png"]

_SECURITY_SCHEMES = {
    "APIKey": {
        "type": "apiKey",
        "in": "header",
        "name": "APIKey",
        "description": "A key's secret.",
    },
    "Bearer": {"type": "http", "scheme": "bearer", "description": "A key's secret, or a token."},
}
_BASIC = {"type": "http", "scheme": "basic", "description": "A key's name and secret."}
_PROBLEM = {"application/problem+json": {"schema": {"$ref": "#/components/schemas/Problem"}}}
_OTHER_ERROR = {"application/json": {"schema": {"type": "object"}}}

router = guarded_router("public", include_in_schema=False)


@router.get("/docs")
async def swagger_ui(call: Call) -> HTMLResponse:
    prefix = call.services.settings.public_prefix
    return get_swagger_ui_html(
        title="Sfumato",
        openapi_url=f"{prefix}/openapi.json",
        swagger_js_url=f"{prefix}/docs/swagger-ui-bundle.js",
        swagger_css_url=f"{prefix}/docs/swagger-ui.css",
        swagger_favicon_url=f"{prefix}/docs/favicon-32x32.png",
        swagger_ui_parameters={
            "tryItOutEnabled": True,
            "defaultModelsExpandDepth": -1,
            "validatorUrl": None,
        },
    )


@router.get("/docs/{asset}")
async def swagger_asset(asset: Asset) -> Response:
    return FileResponse(str(files("fastapi_swagger.resources") / asset))


@router.get("/openapi.json")
def openapi(call: Call) -> Response:
    prefix = call.services.settings.public_prefix
    return JsonResponse(
        specification(call.app) | ({"servers": [{"url": prefix}]} if prefix else {})
    )


def specification(app: FastAPI) -> dict[str, Any]:
    if app.openapi_schema is None:
        app.openapi_schema = _generate(app)
    return app.openapi_schema


def _generate(app: FastAPI) -> dict[str, Any]:
    document = get_openapi(
        title=app.title, version=app.version, description=app.description, routes=app.routes
    )
    document["security"] = [{name: []} for name in _SECURITY_SCHEMES]
    document["components"]["securitySchemes"] = _SECURITY_SCHEMES | {"Basic": _BASIC}
    schemas = document["components"]["schemas"]
    schemas["Problem"] = Problem.model_json_schema()
    del schemas["HTTPValidationError"], schemas["ValidationError"]
    routes = {route.path: route.original_route for route in iter_route_contexts(app.routes)}
    for path, operations in document["paths"].items():
        for operation in operations.values():
            prefill(operation, schemas)
            if getattr(routes.get(path), "access", None) == "public":
                operation["security"] = []
            elif getattr(routes.get(path), "basic", False):
                operation["security"] = [*document["security"], {"Basic": []}]
            operation["responses"].pop("422", None)
            is_native = path.startswith(("/v1/", "/healthz", "/readyz", "/metrics"))
            operation["responses"]["default"] = {
                "description": "An error, with what to change.",
                "content": _PROBLEM if is_native else _OTHER_ERROR,
            }
    return document
