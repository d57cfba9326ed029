"""Keyword rules and disabled classes."""

import numpy as np
import pytest

from sfumato_models.tickets.overrides import KeywordRule, overridden_labels

RULE = KeywordRule(columns=["body"], text=["urgent", "!!!", "紧急"], value="HIGH")


@pytest.mark.parametrize(
    ("text", "expected"),
    [("Urgent.", True), ("help!!!", True), ("VPN紧急", True), ("insurgent", False)],
)
def test_a_keyword_matches_unless_it_is_part_of_a_word(text, expected):
    assert RULE.matches({"body": text}) is expected


@pytest.mark.parametrize(("disabled", "expected"), [([], ["High", "Low"]), (["High"], ["Low"])])
def test_a_rule_names_its_class_in_any_letter_case(disabled, expected):
    best = overridden_labels(
        ["High", "Low"],
        np.array([0.25, 0.75], np.float32),
        3,
        ticket={"body": "urgent"},
        rules=[RULE],
        disabled=disabled,
    )
    assert [one["label"] for one in best] == expected
