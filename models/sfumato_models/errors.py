"""What the library raises. Every message is written for the person who sent the input."""


class SfumatoError(Exception):
    """The root of every error that Sfumato raises on purpose."""


class InputError(SfumatoError):
    """The input is wrong, and the message says what to change."""


class UnsupportedFileError(InputError):
    """A file is not of a kind that the call reads."""


class LimitError(InputError):
    """The input is past a stated limit, which the message names."""


class InvalidModelError(InputError):
    """A model's files are malformed, unsafe or cannot be run."""


class ModelUnavailableError(SfumatoError):
    """A model cannot be had just now, for instance because its weights cannot be fetched."""


class DeviceError(ModelUnavailableError):
    """The device that was asked for is not in effect, or computes wrong results."""
