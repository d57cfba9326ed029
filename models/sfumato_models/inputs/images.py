"""The one image reader: any common format in, upright RGB pixels of a model's size out."""

import io
import math
import re
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from PIL import AvifImagePlugin, ExifTags, Image, ImageFile
from pillow_heif import register_heif_opener
from pydantic import BaseModel, ConfigDict, Field

from sfumato_models.errors import InputError, LimitError, UnsupportedFileError
from sfumato_models.inputs.colours import has_plain_colours, opaque_rgb, shrunk_opaque_rgb
from sfumato_models.inputs.file import InputFile
from sfumato_models.runtime.cores import available_cores

Pixels = NDArray[np.uint8]

HEAD_BYTES = 16
"""How much of a file's start `looks_like_image` needs."""

# Pillow's other formats stay shut: they are rare, less tested, and one runs Ghostscript.
_SIGNATURES = {
    ("JPEG",): rb"\xff\xd8\xff",
    ("PNG",): rb"\x89PNG\r\n\x1a\n",
    ("GIF",): rb"GIF8[79]a",
    ("BMP",): rb"BM.{12}[\x0c\x28\x34\x38\x40\x6c\x7c]\0",
    ("TIFF",): rb"II[*+]\0|MM\0[*+]",
    ("WEBP",): rb"RIFF.{4}WEBP",
    ("AVIF", "HEIF"): rb".{4}ftyp(avi[fs]|he[iv][cxms]|m[is]f1)",
    ("PPM",): rb"P[1-6]\s+[\d#]",
}
_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_SIDEWAYS = (5, 6, 7, 8)
# Whole blocks of pixels are averaged down to this multiple of the size, and filtered from there.
_REDUCING_GAP = 3
_BLOCK_BYTES = 1 << 20  # a decoder waits for the interpreter's lock after each block
_HUGE_PIXELS = 32_000_000
_MAX_SIDE = 1_000_000  # a row costs time and memory however short it is
_MAX_SLOW_PIXELS = 4_200_000
_one_huge_image_at_a_time = threading.Lock()
_putting_off: ContextVar[bool] = ContextVar("putting_off", default=False)

register_heif_opener(depth_images=False, aux_images=False, decode_threads=min(4, available_cores()))
AvifImagePlugin.DEFAULT_MAX_THREADS = available_cores()  # it would not look at the quota
warnings.filterwarnings("ignore", module=r"PIL\.")  # remarks on odd metadata in users' files


class Preprocessing(BaseModel):
    """How an image becomes a model's input. It is stored with the model, as JSON."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    width: int = Field(ge=1, le=4096)
    height: int = Field(ge=1, le=4096)
    fit: Literal["crop", "stretch"] = "crop"
    """`crop` takes the largest centred part of the right shape, `stretch` the whole image."""
    crop_fraction: float = Field(1.0, ge=0.1, le=1)
    """The share of each side that is then kept: "resize to 256, crop 224" is 0.875."""
    resample: Literal["nearest", "bilinear", "bicubic", "lanczos"] = "bicubic"


class PutOffError(InputError):
    """The image is huge, and was left unread as `putting_off_huge_images` asked."""


@contextmanager
def putting_off_huge_images() -> Iterator[None]:
    """For a thread that others wait on, since a huge image takes seconds."""
    token = _putting_off.set(True)
    try:
        yield
    finally:
        _putting_off.reset(token)


def looks_like_image(head: bytes) -> bool:
    """Whether a file that starts with these `HEAD_BYTES` bytes is in a format that we read."""
    return bool(_formats(head))


def read_image(file: InputFile, preprocessing: Preprocessing) -> Pixels:
    """The first frame as it is meant to be seen, on white, with shape (height, width, 3)."""
    # Pillow's own guard also sees tiles and frames. It stays on, but never below our limit.
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS or 0, file.rules.max_pixels)
    with file.open() as stream:
        head = stream.read(HEAD_BYTES)
        if not head:
            raise UnsupportedFileError(f"{file.name} is empty.")
        if not (formats := _formats(head)):
            raise UnsupportedFileError(
                f"{file.name} is not a JPEG, PNG, GIF, BMP, TIFF, WebP, AVIF or HEIC image."
            )
        # A TIFF is read in jumps, and each jump back would unpack a zip's member again.
        source = io.BytesIO(head + stream.read()) if "TIFF" in formats else stream
        with _naming_faults(file), Image.open(source, formats=formats) as image:
            _check_size(image, file)
            return np.asarray(_prepared(image, preprocessing))


def _formats(head: bytes) -> tuple[str, ...]:
    matches = (names for names, start in _SIGNATURES.items() if re.match(start, head, re.DOTALL))
    return next(matches, ())


def _check_size(image: ImageFile.ImageFile, file: InputFile) -> None:
    pixels = image.width * image.height
    if pixels > file.rules.max_pixels:
        raise Image.DecompressionBombError
    if max(image.size) > _MAX_SIDE:
        raise LimitError(f"{file.name} has a side past the limit of {_MAX_SIDE:,} pixels.")
    # These decoders are written in Python, and take up to two seconds a megapixel.
    if pixels > _MAX_SLOW_PIXELS and any(tile.codec_name in Image.DECODERS for tile in image.tile):
        raise LimitError(
            f"{file.name} is a kind of {image.format} that is read only up to "
            f"{_MAX_SLOW_PIXELS / 1e6:g} megapixels. Save it again as JPEG or PNG."
        )


def _prepared(image: ImageFile.ImageFile, preprocessing: Preprocessing) -> Image.Image:
    # A JPEG can be decoded at a half, a quarter or an eighth of its size, in far less time.
    side = math.ceil(max(preprocessing.width, preprocessing.height) / preprocessing.crop_fraction)
    all_pixels = image.width * image.height
    draft = image.draft(None, (side, side))
    held_pixels = all_pixels if image.info.get("progressive") else image.width * image.height
    image.decodermaxblock = _BLOCK_BYTES
    is_huge = held_pixels > _HUGE_PIXELS
    if is_huge and _putting_off.get():
        raise PutOffError
    with _one_huge_image_at_a_time if is_huge else nullcontext():
        image.load()
        orientation = _orientation(image)
        size = (preprocessing.width, preprocessing.height)
        if orientation in _SIDEWAYS:
            size = (preprocessing.height, preprocessing.width)
        small = _resized(image, draft[1][2:] if draft else image.size, size, preprocessing)
    return small.transpose(_UPRIGHT[orientation]) if orientation in _UPRIGHT else small


def _orientation(image: Image.Image) -> int:
    try:
        return int(image.getexif().get(ExifTags.Base.Orientation, 1))
    except Exception:  # damaged metadata is no reason to refuse sound pixels
        return 1


def _resized(
    image: Image.Image,
    extent: tuple[float, float],
    size: tuple[int, int],
    preprocessing: Preprocessing,
) -> Image.Image:
    """Crop and resize in one step, so that a thin image is never enlarged as a whole."""
    width, height = extent
    scale_x, scale_y = width / size[0], height / size[1]
    if preprocessing.fit == "crop":
        scale_x = scale_y = min(scale_x, scale_y)
    left = max(0, (width - size[0] * scale_x * preprocessing.crop_fraction) / 2)
    top = max(0, (height - size[1] * scale_y * preprocessing.crop_fraction) / 2)
    factor = 1
    if not has_plain_colours(image):
        factor = max(1, int(min(scale_x, scale_y) / _REDUCING_GAP))
        image = shrunk_opaque_rgb(image, factor)
    box = (left / factor, top / factor, (width - left) / factor, (height - top) / factor)
    resample = Image.Resampling[preprocessing.resample.upper()]
    return opaque_rgb(image.resize(size, resample, box, _REDUCING_GAP))


@contextmanager
def _naming_faults(file: InputFile) -> Iterator[None]:
    try:
        yield
    except (LimitError, PutOffError):
        raise
    except (Image.DecompressionBombError, Image.DecompressionBombWarning) as error:
        raise LimitError(
            f"{file.name} is larger than the limit of {file.rules.max_pixels / 1e6:g} megapixels."
        ) from error
    except Exception as error:  # Pillow's decoders raise errors of many unrelated types
        raise InputError(
            f"{file.name} is cut short, damaged, or a rare variant of its format that cannot be "
            "read. Save it again as JPEG or PNG."
        ) from error
