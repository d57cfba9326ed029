"""Tells SAP's clients where to put their training data."""

from urllib.parse import urlsplit

from pydantic import Field

from sfumato.api.call import Call
from sfumato.api.sap.retraining.common import Body, retraining_router

router = retraining_router()


class Storage(Body):
    """The first three are empty unless the inbox is a bucket."""

    endpoint: str = Field("", description="The S3 server's host, with its port unless that is 443.")
    access_key: str = ""
    secret_key: str = ""
    message: str = Field(description="How to upload.")


@router.post("/storage", summary="Set up the storage, which is always there")
@router.get("/storage", summary="Get the storage's credentials")
def get_storage(call: Call) -> Storage:
    inbox = call.services.inbox
    upload = f"upload an archive with PUT {call.public_url}/v1/datasets/<dataset>"
    if (bucket := inbox.bucket) is None:
        return Storage(
            message=f"This server has no S3 bucket. Either {upload}, "
            f"or put a folder <dataset> in {inbox.location} on the server."
        )
    return Storage(
        endpoint=urlsplit(bucket.endpoint).netloc.removesuffix(":443"),
        access_key=bucket.access_key,
        secret_key=bucket.secret_key.get_secret_value(),
        message=f"Put a folder <dataset> in {bucket.url} at {bucket.endpoint}, or {upload}.",
    )
