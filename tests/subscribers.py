"""A simulated table of subscribers, with the kinds of column that analysts upload."""

import numpy as np

PLANS = {"Basic": 1.2, "Plus": 0.0, "Premium": -1.2}
POSTCODES = {"01067": 0.0, "20095": 1.0, "50667": -1.0, "80331": 0.5}


def subscribers(count, seed=0):
    """`churned` rises with `calls` and a cheap plan. `spend` is linear in `age` and the plan."""
    random = np.random.default_rng(seed)
    rows = []
    for number in range(count):
        plan, postcode = (str(random.choice(list(values))) for values in (PLANS, POSTCODES))
        age, calls = int(random.integers(18, 80)), int(random.poisson(3))
        risk = PLANS[plan] + POSTCODES[postcode] + 1.2 * (calls - 4)
        rows.append(
            {
                "customer_id": f"C{seed}{number:05}",
                "plan": plan,
                "postcode": postcode,
                "age": age,
                "calls": calls,
                "signed_up": str(np.datetime64("2022-01-01") + random.integers(900)),
                "churned": "yes" if random.logistic() < risk else "no",
                "spend": round(200 + 3 * age - 40 * PLANS[plan] + random.normal(0, 10), 2),
            }
        )
    return rows
