"""The pretrained models, each pinned by revision and hash."""

from sfumato_models.catalog.entry import Pretrained

CATALOG: dict[str, Pretrained] = {}
