"""Simulated help-desk tickets, put together from phrases."""

import random
from datetime import date, timedelta
from typing import NamedTuple


class _Issue(NamedTuple):
    team: str
    solution: str
    subjects: tuple[str, ...]
    complaints: tuple[str, ...]


_ISSUES = (
    _Issue(
        "accounts",
        "Unlock the account and send a password reset link.",
        ("Locked out", "Cannot sign in", "Password expired"),
        (
            "My password is no longer accepted.",
            "After three tries the login page says that my account is locked.",
            "I forgot my password and the reset mail does not arrive.",
        ),
    ),
    _Issue(
        "accounts",
        "Add the user to the folder's access group.",
        ("No access", "Permission denied", "Need rights to a folder"),
        (
            "I may not open the project folder that my colleagues use.",
            "Since I changed teams the shared drive refuses me.",
            "Our new trainee needs permission to read the team's documents.",
        ),
    ),
    _Issue(
        "billing",
        "Refund the second charge.",
        ("Charged twice", "Double payment", "Refund please"),
        (
            "The same amount left our bank account twice this month.",
            "My card statement shows two charges for one order.",
            "We paid one invoice two times and would like the money back.",
        ),
    ),
    _Issue(
        "billing",
        "Correct the details and issue the invoice again.",
        ("Wrong invoice", "Invoice address", "VAT number missing"),
        (
            "The invoice still carries our old address.",
            "Accounting rejects the bill because the tax number is missing.",
            "The last invoice names the wrong cost centre.",
        ),
    ),
    _Issue(
        "hardware",
        "Clear the paper path and restart the printer.",
        ("Printer stuck", "Nothing prints", "Paper jam"),
        (
            "The printer on our floor blinks and keeps all jobs in its queue.",
            "Every second page gets stuck in the printer.",
            "My documents come out crumpled, or not at all.",
        ),
    ),
    _Issue(
        "hardware",
        "Swap the device for a spare and send it for repair.",
        ("Laptop broken", "Black screen", "Battery dead"),
        (
            "My laptop does not turn on, even with the charger.",
            "The monitor flickers and then goes dark.",
            "Several keys of my keyboard have stopped working.",
        ),
    ),
    _Issue(
        "network",
        "Renew the VPN certificate and connect again.",
        ("VPN drops", "No connection from home", "Remote access fails"),
        (
            "The VPN disconnects every few minutes.",
            "From home I reach none of our internal sites.",
            "The VPN client complains about a certificate.",
        ),
    ),
    _Issue(
        "network",
        "Restart the access point.",
        ("Slow wifi", "No internet", "Calls keep freezing"),
        (
            "The wireless network in the meeting room is very slow.",
            "Nobody in our corner of the office gets online.",
            "Video calls freeze whenever I am on the wifi.",
        ),
    ),
)
_URGENCIES = {
    "high": ("A customer is waiting.", "I cannot work until this is fixed.", "Please hurry!"),
    "low": ("It can wait until next week.", "No rush.", "Whenever you have a moment."),
}
_GREETINGS = ("", "Hello,", "Hi team,", "Good morning.")
_VAGUE_SUBJECTS = ("Help", "Problem", "Question")
_VAGUE_SHARE, _MISFILED_SHARE = 0.25, 0.03


def simulate_tickets(count: int, seed: int = 0) -> list[dict[str, object]]:
    """A few are filed with the wrong team, as in any real help desk."""
    chance = random.Random(seed)

    def ticket(number: int) -> dict[str, object]:
        issue, urgency = chance.choice(_ISSUES), chance.choice(list(_URGENCIES))
        filed_as = chance.choice(_ISSUES) if chance.random() < _MISFILED_SHARE else issue
        subjects = _VAGUE_SUBJECTS if chance.random() < _VAGUE_SHARE else issue.subjects
        phrases = (_GREETINGS, issue.complaints, _URGENCIES[urgency])
        return {
            "id": 1001 + number,
            "opened": date(2025, 1, 6) + timedelta(days=number),
            "subject": chance.choice(subjects),
            "body": " ".join(map(chance.choice, phrases)).strip(),
            "team": filed_as.team,
            "urgency": urgency,
            "solution": issue.solution,
        }

    return [ticket(number) for number in range(count)]
