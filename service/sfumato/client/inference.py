"""The calls that models answer. `model` is `name` or `name:version`."""

from collections.abc import Mapping, Sequence
from datetime import date
from typing import Literal, cast

from sfumato.client import shapes
from sfumato.client.batches import ask_about_files, ask_about_items
from sfumato.client.files import Source, packed
from sfumato.client.lifecycle import Calls
from sfumato.client.shapes import Answer, Json, Labelled, Vector

Rows = Sequence[Mapping[str, object]]
Vectors = Mapping[str, Sequence[float]]


class Images(Calls):
    def classify(
        self, *sources: Source, model: str | None = None, top_k: int | None = None
    ) -> Answer[Labelled]:
        fields = {"model": model, "top_k": top_k}
        answer = ask_about_files(self._http, "/v1/images/classify", sources, fields)
        return cast(Answer[Labelled], answer)

    def features(self, *sources: Source, model: str | None = None) -> Answer[Vector]:
        answer = ask_about_files(self._http, "/v1/images/features", sources, {"model": model})
        return cast(Answer[Vector], answer)


class Texts(Calls):
    def classify(
        self,
        texts: Sequence[str],
        *,
        model: str | None = None,
        labels: Sequence[str] | Mapping[str, str] | None = None,
        top_k: int | None = None,
    ) -> Answer[Labelled]:
        """By a trained model, or with no training by `labels`, which may map to their meanings."""
        body = {"model": model, "labels": labels, "top_k": top_k}
        answer = ask_about_items(self._http, "/v1/texts/classify", "texts", texts, body)
        return cast(Answer[Labelled], answer)

    def features(self, texts: Sequence[str], *, model: str | None = None) -> Answer[Vector]:
        answer = ask_about_items(self._http, "/v1/texts/features", "texts", texts, {"model": model})
        return cast(Answer[Vector], answer)

    def document_features(self, *sources: Source, model: str | None = None) -> Answer[Vector]:
        answer = ask_about_files(self._http, "/v1/documents/features", sources, {"model": model})
        return cast(Answer[Vector], answer)

    def language(
        self, texts: Sequence[str], *, languages: Sequence[str] | None = None
    ) -> Answer[shapes.Language]:
        body = {"texts": texts, "languages": languages}
        return cast(Answer[shapes.Language], self._http.send("POST", "/v1/texts/language", body))

    def topics(
        self,
        *sources: Source,
        num_topics: int | None = None,
        num_keywords: int | None = None,
        top_k: int | None = None,
        model: str | None = None,
    ) -> shapes.Topics:
        """The topics of a collection of documents. An encoder as `model` adds their meaning."""
        counts = {"num_topics": num_topics, "num_keywords": num_keywords, "top_k": top_k}
        parts, fields = packed(sources, None), counts | {"model": model}
        return cast(shapes.Topics, self._http.upload("POST", "/v1/topics/detect", parts, fields))


class Similarity(Calls):
    def search(
        self, queries: Vectors, candidates: Vectors | None = None, *, top_k: int | None = None
    ) -> Answer[shapes.Matches]:
        """Vectors by id. Without candidates, the queries are compared with each other."""
        body = {"queries": _named(queries), "candidates": _named(candidates), "top_k": top_k}
        return cast(Answer[shapes.Matches], self._http.send("POST", "/v1/similarity", body))


class Tickets(Calls):
    def classify(
        self,
        tickets: Rows,
        *,
        model: str,
        top_k: int | None = None,
        explain: bool = False,
        target_accuracy: float | Mapping[str, float] | None = None,
    ) -> Answer[shapes.ClassifiedTicket]:
        body: Json = {"top_k": top_k, "explain": explain, "target_accuracy": target_accuracy}
        return cast(Answer[shapes.ClassifiedTicket], self._ask("classify", tickets, model, body))

    def recommend(
        self, tickets: Rows, *, model: str, top_k: int | None = None
    ) -> Answer[shapes.MatchedTicket]:
        answer = self._ask("recommend", tickets, model, {"top_k": top_k})
        return cast(Answer[shapes.MatchedTicket], answer)

    def cluster(
        self, tickets: Rows, *, model: str, top_k: int | None = None
    ) -> Answer[shapes.ClusteredTicket]:
        answer = self._ask("cluster", tickets, model, {"top_k": top_k})
        return cast(Answer[shapes.ClusteredTicket], answer)

    def _ask(self, verb: str, tickets: Rows, model: str, body: Json) -> object:
        path = f"/v1/tickets/{verb}"
        return ask_about_items(self._http, path, "tickets", tickets, body | {"model": model})


class Suppliers(Calls):
    def rank(
        self,
        order: shapes.Order | None = None,
        *,
        model: str,
        candidates: Sequence[str] | None = None,
        weights: Mapping[str, float] | None = None,
        top_k: int | None = None,
    ) -> shapes.Ranking:
        choice = {"model": model, "candidates": candidates, "weights": weights, "top_k": top_k}
        body = {**choice, **(order or {})}
        return cast(shapes.Ranking, self._http.send("POST", "/v1/suppliers/rank", body))

    def health(
        self, suppliers: Sequence[str] | None = None, *, model: str
    ) -> Answer[shapes.SupplierHealth]:
        body = {"model": model, "suppliers": suppliers}
        answer = self._http.send("POST", "/v1/suppliers/health", body)
        return cast(Answer[shapes.SupplierHealth], answer)


class Tables(Calls):
    def predict(
        self, rows: Rows, *, model: str, explain: bool = False
    ) -> Answer[shapes.PredictedRow]:
        """A class, a number, a cluster or an outlier score for each row."""
        body: Json = {"model": model, "explain": explain}
        answer = ask_about_items(self._http, "/v1/tables/predict", "rows", rows, body)
        return cast(Answer[shapes.PredictedRow], answer)


class Series(Calls):
    """A value that is None or NaN is missing."""

    def forecast(
        self,
        values: Sequence[float | None],
        *,
        horizon: int,
        dates: Sequence[str | date] | None = None,
        period: int | None = None,
        level: float | None = None,
        aggregate: Literal["sum", "mean"] | None = None,
    ) -> shapes.Forecast:
        series = {"values": values, "dates": dates, "period": period, "aggregate": aggregate}
        body = {**series, "horizon": horizon, "level": level}
        return cast(shapes.Forecast, self._http.send("POST", "/v1/series/forecast", body))

    def change_points(
        self,
        values: Sequence[float | None],
        *,
        dates: Sequence[str | date] | None = None,
        period: int | None = None,
        aggregate: Literal["sum", "mean"] | None = None,
    ) -> shapes.ChangePoints:
        body = {"values": values, "dates": dates, "period": period, "aggregate": aggregate}
        return cast(shapes.ChangePoints, self._http.send("POST", "/v1/series/change-points", body))


def _named(vectors: Vectors | None) -> list[Json] | None:
    if vectors is None:
        return None
    return [{"id": name, "vector": vector} for name, vector in vectors.items()]
