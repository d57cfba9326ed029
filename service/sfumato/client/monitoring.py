"""What happens after deployment: traffic, drift, trials of a candidate, and feedback."""

from collections.abc import Sequence
from typing import cast

from sfumato.client.connection import route
from sfumato.client.files import Source, packed
from sfumato.client.inference import Rows
from sfumato.client.lifecycle import Calls
from sfumato.client.shapes import Drift, Example, Traffic, Trial

_CANDIDATE, _FEEDBACK = "/v1/models/{}/candidate", "/v1/models/{}/feedback"


class Monitoring(Calls):
    def traffic(self, model: str, version: int | None = None, *, hours: int = 24) -> Traffic:
        path = route("/v1/models/{}/traffic", model)
        return cast(Traffic, self._http.get(path, version=version, hours=hours))

    def drift(self, model: str, version: int | None = None, *, hours: int = 24) -> Drift:
        path = route("/v1/models/{}/drift", model)
        return cast(Drift, self._http.get(path, version=version, hours=hours))

    def start_trial(self, model: str, version: int, *, share: float) -> Trial:
        """Send that share of the calls that name no version to a candidate."""
        request = {"version": version, "share": share}
        return cast(Trial, self._http.send("PUT", route(_CANDIDATE, model), request))

    def trial(self, model: str) -> Trial:
        return cast(Trial, self._http.get(route(_CANDIDATE, model)))

    def end_trial(self, model: str) -> None:
        self._http.delete(route(_CANDIDATE, model))


class Feedback(Calls):
    def add(self, model: str, examples: Rows, *, new_labels: bool = False) -> Sequence[Example]:
        """Each is a row or a ticket with its right answers, or a `text` with its `label`."""
        request = {"examples": examples, "new_labels": new_labels}
        return cast(
            list[Example], self._http.send("POST", route(_FEEDBACK, model), request)["items"]
        )

    def add_images(
        self, model: str, *sources: Source, label: str, new_labels: bool = False
    ) -> Sequence[Example]:
        path, fields = (
            route(f"{_FEEDBACK}/images", model),
            {"label": label, "new_labels": new_labels},
        )
        return cast(
            list[Example], self._http.upload("POST", path, packed(sources, None), fields)["items"]
        )

    def list(self, model: str, *, limit: int | None = None) -> Sequence[Example]:
        """Newest first."""
        return cast(list[Example], self._http.items(route(_FEEDBACK, model), limit=limit))

    def delete(self, model: str, example_id: str | None = None) -> None:
        """One example, or all."""
        one = "" if example_id is None else route("/{}", example_id)
        self._http.delete(route(_FEEDBACK, model) + one)
