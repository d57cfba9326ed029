"""Simulated subscribers: what they use, what they spend, and whether they left."""

import math
import random
from typing import NamedTuple


class _Plan(NamedTuple):
    fee: float
    seats: int
    loyalty: float


_PLANS = {"Basic": _Plan(19, 2, 0), "Team": _Plan(49, 12, 0.7), "Enterprise": _Plan(199, 80, 1.4)}
_PLAN_SHARES = (0.55, 0.33, 0.12)
_REGIONS = ("North", "South", "East", "West")


def simulate_customers(count: int, seed: int = 0, trouble: float = 0) -> list[dict[str, object]]:
    """New, idle and often complaining customers leave. `trouble` adds to everyone's complaints."""
    chance = random.Random(seed)

    def customer(number: int) -> dict[str, object]:
        (name,) = chance.choices(list(_PLANS), _PLAN_SHARES)
        plan, is_yearly = _PLANS[name], chance.random() < 0.4
        seats = math.ceil(plan.seats * chance.lognormvariate(0, 0.35))
        months = math.ceil(chance.expovariate(1 / 20))
        logins = round(chance.lognormvariate(2.4, 0.6))
        complaints = int(chance.expovariate(1 / (1.5 + trouble)))
        risk = 1.4 + 0.8 * complaints - 0.05 * months - 0.12 * logins - plan.loyalty - 2 * is_yearly
        spend = (12 * plan.fee + 60 * seats) * (0.85 if is_yearly else 1)
        return {
            "customer_id": f"C-{10_001 + number}",
            "plan": name,
            "contract": "yearly" if is_yearly else "monthly",
            "region": chance.choice(_REGIONS),
            "seats": seats,
            "months_subscribed": months,
            "logins_last_month": logins,
            "complaints": complaints,
            "yearly_spend": round(spend * chance.lognormvariate(0, 0.06), 2),
            "left": "yes" if chance.random() < 1 / (1 + math.exp(-risk)) else "no",
        }

    return [customer(number) for number in range(count)]
