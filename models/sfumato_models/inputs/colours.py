"""Turns any of Pillow's pixel formats into 8-bit RGB as a viewer shows it, on white."""

import io
import math
from contextlib import suppress

import numpy as np
from PIL import ExifTags, Image

_BAND_PIXELS = 2_000_000
_DEEP_MODES = ("I", "F")
# The values that stand for white in floating-point, 8-bit and 16-bit data.
_USUAL_WHITES = (1, 255, 65535)


def has_plain_colours(image: Image.Image) -> bool:
    """Whether the image can be resized as it is, and its colours converted afterwards."""
    return image.mode in ("RGB", "L", "CMYK") and not image.has_transparency_data


def opaque_rgb(image: Image.Image) -> Image.Image:
    if image.has_transparency_data:
        # Dropping the alpha channel would show whatever colours it hides.
        rgba = image.convert("RGBA")
        canvas = Image.new("RGB", image.size, "white")
        canvas.paste(rgba, mask=rgba)
        return canvas
    if image.mode == "CMYK" and image.info.get("icc_profile"):
        return _printed_colours(image)
    return image if image.mode == "RGB" else image.convert("RGB")


def shrunk_opaque_rgb(image: Image.Image, factor: int) -> Image.Image:
    """Convert and shrink a band of rows at a time, so that a huge image is not held twice."""
    white = _white_level(image)
    small = Image.new("RGB", (math.ceil(image.width / factor), math.ceil(image.height / factor)))
    rows = factor * math.ceil(_BAND_PIXELS / image.width / factor)
    for top in range(0, image.height, rows):
        band = image.crop((0, top, image.width, min(top + rows, image.height)))
        if white is not None:
            band = _eight_bit_grey(band, white)
        small.paste(opaque_rgb(band).reduce(factor), (0, top // factor))
    return small


def _white_level(image: Image.Image) -> float | None:
    """For grey of more than 8 bits, which Pillow's own conversion would clip to white."""
    if image.mode.startswith("I;16"):
        bits = getattr(image, "tag_v2", {}).get(ExifTags.Base.BitsPerSample)
        return 4095 if bits == (12,) else 65535
    if image.mode not in _DEEP_MODES:
        return None
    brightest: float = image.getextrema()[1]  # type: ignore[assignment]
    return next((white for white in _USUAL_WHITES if brightest <= white), brightest)


def _eight_bit_grey(image: Image.Image, white: float) -> Image.Image:
    values = np.asarray(image)
    grey = np.nan_to_num(values * np.float32(255 / white)).clip(0, 255).round().astype(np.uint8)
    if "transparency" in image.info:
        grey[values == image.info["transparency"]] = 255
    return Image.fromarray(grey)


def _printed_colours(image: Image.Image) -> Image.Image:
    """Real inks are far duller than the plain formula makes them; the profile says how much."""
    from PIL import ImageCms

    with suppress(ImageCms.PyCMSError):
        inks = io.BytesIO(image.info["icc_profile"])
        screen = ImageCms.createProfile("sRGB")
        image = ImageCms.profileToProfile(image, inks, screen, outputMode="RGB") or image
    return image.convert("RGB")
