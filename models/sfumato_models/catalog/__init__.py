"""The pretrained models, each pinned by revision and hash."""

from sfumato_models.catalog.dinov2 import DINOV2_SMALL
from sfumato_models.catalog.minilm import MINILM_EN, MINILM_MULTILINGUAL
from sfumato_models.catalog.resnet import RESNET_50
from sfumato_models.catalog.sentiment import SENTIMENT_EN

CATALOG = {
    model.name: model
    for model in (RESNET_50, DINOV2_SMALL, MINILM_EN, MINILM_MULTILINGUAL, SENTIMENT_EN)
}
