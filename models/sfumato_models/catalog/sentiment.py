"""DistilBERT (Sanh et al. 2019), fine-tuned on the Stanford Sentiment Treebank."""

from collections.abc import Mapping
from pathlib import Path

from sfumato_models.catalog.entry import Pretrained
from sfumato_models.catalog.precisions import Precision, in_both_precisions


def _build(sources: Mapping[str, Path], folder: Path, precision: Precision) -> None:
    import onnx
    from safetensors.numpy import load_file
    from tokenizers import BertWordPieceTokenizer

    from sfumato_models.graphs.bert import sequence_classifier
    from sfumato_models.text.network import GRAPH, TOKENIZER, TextSettings

    weights = load_file(sources["model.safetensors"])
    onnx.save(sequence_classifier(weights, heads=12, precision=precision), folder / GRAPH)
    tokenizer = BertWordPieceTokenizer.from_file(str(sources["vocab.txt"]), lowercase=True)
    tokenizer.save(str(folder / TOKENIZER), pretty=False)
    TextSettings(
        precision=precision,
        window=256,
        start_id=101,
        end_id=102,
        labels=["negative", "positive"],
        known_output=[0.964, 0.036],
    ).save(folder)


SENTIMENT_EN = Pretrained(
    name="sentiment-en",
    task="text-sentiment",
    description="Whether an English text is negative or positive.",
    licence="Apache-2.0",
    repository="distilbert/distilbert-base-uncased-finetuned-sst-2-english",
    revision="714eb0fa89d2f80546fda750413ed43d93601a13",
    sha256={
        "model.safetensors": "7c3919835e442510166d267fe7cbe847e0c51cd26d9ba07b89a57b952b49b8aa",
        "vocab.txt": "07eced375cec144d27c900241f3e339478dec958f92fddbc551f295c992038a3",
    },
    versions=in_both_precisions(_build),
    first_default={"cpu": 2, "cuda": 1},
)
