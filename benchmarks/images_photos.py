"""JPEGs for timing, simulated as cuts from a mosaic of real photos, so that no two are alike."""

import io
import random

from PIL import Image

from benchmarks.common import read_members
from benchmarks.load_client import request
from tests.samples import zip_of

WEB = (640, 480)
CAMERA = (4000, 3000)
_QUALITY = {WEB: 85, CAMERA: 90}
_MOSAIC = (4400, 3400)


def photo_request(content, path="/v1/images/classify", **fields):
    return request(path, files={"files": ("photo", content)}, data=fields)


def zipped(members):
    return zip_of(members, level=1)


class Photos:
    """Tiles keep their own size, so a cut has as much detail to decode as a sharp photo."""

    def __init__(self, archive_path):
        self._random = random.Random(0)
        self._used = set()
        self._mosaic = Image.new("RGB", _MOSAIC)
        photos = read_members(archive_path, ".jpg").values()
        tiles = [Image.open(io.BytesIO(photo)) for photo in photos]
        width, height = tiles[0].size
        for top in range(0, _MOSAIC[1], height):
            for left in range(0, _MOSAIC[0], width):
                self._mosaic.paste(self._random.choice(tiles), (left, top))

    def fresh(self, size, count):
        return [self._cut(size) for _ in range(count)]

    def _cut(self, size):
        while True:
            left, top = (self._random.randrange(a - b) for a, b in zip(_MOSAIC, size, strict=True))
            box = (left, top, left + size[0], top + size[1])
            if box not in self._used:
                break
        self._used.add(box)
        buffer = io.BytesIO()
        self._mosaic.crop(box).save(buffer, "JPEG", quality=_QUALITY[size])
        return buffer.getvalue()
