import io
import struct
import zlib
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import ExifTags, Image

from sfumato_models.errors import InputError, LimitError, UnsupportedFileError
from sfumato_models.images.batches import run_on_images
from sfumato_models.inputs.file import InputFile, ReadingRules
from sfumato_models.inputs.images import (
    HEAD_BYTES,
    Preprocessing,
    PutOffError,
    looks_like_image,
    putting_off_huge_images,
    read_image,
)
from tests.samples import TEMPLE

SMALL = Preprocessing(width=24, height=16)
PHOTO = Image.open(io.BytesIO(TEMPLE)).resize((96, 72))
FORMATS = ["JPEG", "PNG", "GIF", "BMP", "TIFF", "WEBP", "AVIF", "HEIF", "PPM"]
# How a camera that writes each EXIF orientation stores an upright scene.
STORED = {
    1: lambda pixels: pixels,
    2: np.fliplr,
    3: lambda pixels: np.rot90(pixels, 2),
    4: np.flipud,
    5: lambda pixels: pixels.swapaxes(0, 1),
    6: np.rot90,
    7: lambda pixels: np.rot90(pixels, 2).swapaxes(0, 1),
    8: lambda pixels: np.rot90(pixels, -1),
}


def saved(image, kind="PNG", **options):
    buffer = io.BytesIO()
    image.save(buffer, kind, **options)
    return buffer.getvalue()


def read(data, preprocessing=SMALL, **rules):
    return read_image(
        InputFile.from_bytes("upload.txt", data, ReadingRules(**rules)), preprocessing
    )


def difference(first, second):
    return np.abs(np.asarray(first, float) - second).mean()


def png_header(width, height):
    """A PNG that states a size and holds no pixels."""
    chunks = [b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0), b"IDAT"]
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
        for chunk in chunks
    )


@pytest.fixture(scope="module")
def encoded():
    return {kind: saved(PHOTO, kind) for kind in FORMATS}


@pytest.mark.parametrize("kind", FORMATS)
def test_a_format_is_known_by_its_content(encoded, kind):
    assert looks_like_image(encoded[kind][:HEAD_BYTES])
    assert difference(read(encoded[kind]), read(encoded["PNG"])) < 5


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "WEBP", "AVIF", "HEIF"])
@pytest.mark.parametrize("orientation", STORED)
def test_a_photo_is_turned_upright(encoded, kind, orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    stored = Image.fromarray(STORED[orientation](np.asarray(PHOTO)))
    assert difference(read(saved(stored, kind, exif=exif.tobytes())), read(encoded["PNG"])) < 5


def test_damaged_metadata_does_not_cost_the_photo(encoded):
    assert difference(read(saved(PHOTO, exif=b"Exif\0\0nonsense")), read(encoded["PNG"])) == 0


@pytest.mark.parametrize(
    ("mode", "colour", "options"),
    [
        ("RGBA", (255, 0, 0, 0), {}),
        ("LA", (0, 0), {}),
        ("P", 0, {"transparency": 0}),
        ("RGB", (9, 9, 9), {"transparency": (9, 9, 9)}),
        ("L", 9, {"transparency": 9}),
        ("I;16", 900, {"transparency": 900}),
    ],
)
def test_what_is_transparent_becomes_white(mode, colour, options):
    assert (read(saved(Image.new(mode, (30, 30), colour), **options)) == 255).all()


def test_half_transparent_colour_is_mixed_with_white():
    assert read(saved(Image.new("RGBA", (30, 30), (255, 0, 0, 128))))[0, 0].tolist() == [
        255,
        127,
        127,
    ]


@pytest.mark.parametrize(
    ("mode", "grey", "kind"),
    [
        ("I;16", 100 * 257, "PNG"),
        ("I;16B", 100 * 257, "TIFF"),
        ("I", 100 * 257, "PPM"),
        ("I", 100, "TIFF"),
        ("F", 100 / 255, "TIFF"),
    ],
)
def test_deep_grey_is_scaled_and_not_clipped(mode, grey, kind):
    assert (read(saved(Image.new(mode, (30, 30), grey), kind)) == 100).all()


def test_white_in_a_12_bit_tiff_stays_white():
    sixteen, twelve = (struct.pack("<HHII", ExifTags.Base.BitsPerSample, 3, 1, n) for n in (16, 12))
    data = saved(Image.new("I;16", (30, 30), 65535), "TIFF")
    assert sixteen in data
    assert (read(data.replace(sixteen, twelve)) == 255).all()


@pytest.mark.parametrize("kind", ["JPEG", "TIFF"])
@pytest.mark.parametrize("profile", [None, b"not a profile"])
def test_cmyk_keeps_its_colours(encoded, kind, profile):
    printed = saved(PHOTO.convert("CMYK"), kind, icc_profile=profile)
    assert difference(read(printed), read(encoded["PNG"])) < 5


def test_an_animation_gives_its_first_frame():
    red, blue = (Image.new("RGB", (30, 30), colour) for colour in ("red", "blue"))
    assert (read(saved(red, "GIF", save_all=True, append_images=[blue])) == (255, 0, 0)).all()


def test_one_step_gives_what_resizing_and_then_cropping_does():
    image = PHOTO.resize((600, 400))
    expected = image.resize((384, 256), Image.Resampling.BICUBIC).crop((80, 16, 304, 240))
    card = Preprocessing(width=224, height=224, crop_fraction=0.875)
    assert difference(expected, read(saved(image, "BMP"), card)) < 0.05


def test_stretching_keeps_the_whole_image(encoded):
    stretch = Preprocessing(width=20, height=30, fit="stretch", resample="bilinear")
    expected = PHOTO.resize((20, 30), Image.Resampling.BILINEAR)
    assert difference(expected, read(encoded["PNG"], stretch)) == 0


@pytest.mark.parametrize(("mode", "kind"), [("RGB", "JPEG"), ("RGBA", "TIFF")])
def test_shortcuts_for_large_images_give_the_same_picture(mode, kind):
    large = PHOTO.resize((2001, 1503), Image.Resampling.NEAREST)
    stretch = Preprocessing(width=64, height=64, fit="stretch")
    assert difference(large.resize((64, 64)), read(saved(large.convert(mode), kind), stretch)) < 2


@pytest.mark.parametrize("size", [(1, 1), (1, 200_000), (200_000, 1)])
@pytest.mark.parametrize("mode", ["RGB", "RGBA"])
def test_a_thin_image_is_cropped_before_it_is_enlarged(mode, size):
    pixels = read(saved(Image.new(mode, size, "red")), Preprocessing(width=224, height=224))
    assert pixels.shape == (224, 224, 3)
    assert (pixels == (255, 0, 0)).all()


@pytest.mark.parametrize("side", [11_400, 100_000])
def test_too_many_pixels_are_refused_from_the_header(side):
    with pytest.raises(LimitError, match=r"upload\.txt .* 128 megapixels"):
        read(png_header(side, side))


@pytest.mark.parametrize(
    ("header", "words"),
    [
        (png_header(1, 100_000_000), "1,000,000 pixels"),
        (b"P6 9000 9000 65535\n", "4.2 megapixels"),
        (b"P1 9000 9000\n", "4.2 megapixels"),
    ],
)
def test_what_would_take_minutes_or_gigabytes_is_refused_from_the_header(header, words):
    with pytest.raises(LimitError, match=words):
        read(header)


def test_only_a_huge_image_is_put_off():
    with putting_off_huge_images():
        assert read(TEMPLE).shape == (16, 24, 3)
        with pytest.raises(PutOffError):
            read(png_header(6000, 6000))


def test_the_pixel_limit_is_a_rule():
    with pytest.raises(LimitError, match=r"0\.1 megapixels"):
        read(TEMPLE, max_pixels=100_000)


@pytest.mark.parametrize(
    "data", [b"", b"BMW and Audi are cars", b"%!PS-Adobe-3.0", b"\0\0\0\x18ftypisom\0\0\0\0"]
)
def test_a_file_that_is_no_image_is_named(data):
    assert not looks_like_image(data)
    with pytest.raises(UnsupportedFileError, match=r"upload\.txt is (empty|not a JPEG)"):
        read(data)


@pytest.mark.parametrize("kind", FORMATS)
def test_a_cut_file_is_named(encoded, kind):
    with pytest.raises(InputError, match=r"upload\.txt is cut short"):
        read(encoded[kind][: len(encoded[kind]) * 2 // 3])


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.sampled_from(FORMATS), st.dictionaries(st.integers(0, 400), st.integers(0, 255)))
def test_a_corrupt_file_gives_pixels_or_a_clear_error(encoded, kind, changes):
    data = bytearray(encoded[kind])
    for position, value in changes.items():
        data[position] = value
    with suppress(InputError):
        assert read(bytes(data), max_pixels=1_000_000).shape == (16, 24, 3)


def test_an_unreadable_file_leaves_its_error_in_its_place():
    greys = [saved(Image.new("L", (8, 8), grey)) for grey in (10, 20)]
    files = [InputFile.from_bytes("file", data) for data in (greys[0], b"", greys[1])]
    first, error, last = run_on_images(files, SMALL, lambda pixels: pixels.mean((1, 2, 3)))
    assert (first, type(error), last) == (10, UnsupportedFileError, 20)
