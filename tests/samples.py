"""Small real inputs that many tests share."""

import io
import tarfile
import zipfile
from importlib.resources import files

_PHOTOS = files("sklearn") / "datasets" / "images"
FLOWER = (_PHOTOS / "flower.jpg").read_bytes()
TEMPLE = (_PHOTOS / "china.jpg").read_bytes()


def zip_of(members, level=None):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=level) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return buffer.getvalue()


def tar_of(members, mode="w:gz"):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode=mode) as archive:
        for name, data in members.items():
            info = tarfile.TarInfo(name)
            info.size = len(data)
            archive.addfile(info, io.BytesIO(data))
    return buffer.getvalue()


def as_bytes(request):
    """An httpx request as it travels, for a test that sends it slowly or in part."""
    head = "".join(f"{name}: {value}\r\n" for name, value in request.headers.items())
    return f"{request.method} {request.url.path} HTTP/1.1\r\n{head}\r\n".encode() + request.read()
