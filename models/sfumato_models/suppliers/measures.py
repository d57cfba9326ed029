"""What is measured on an order line, and how the measures make up the criteria."""

from enum import IntEnum

import numpy as np


class Measure(IntEnum):
    DELIVERY = 0
    """Days after the due date."""
    QUANTITY = 1
    """Received over ordered, less 1."""
    QUALITY = 2
    """Rejected over received."""
    PRICE_LEVEL = 3
    """The price over that of other suppliers, less 1."""
    INVOICE = 4
    """The price invoiced over the price ordered, less 1."""
    RATING = 5
    """The line's rating: 0, ½ or 1."""
    ANY = 6
    """Known for every line that is judged at all, so its sums count the evidence."""


DEVIATIONS = (
    "days_late",
    "quantity_deviation",
    "rejected_share",
    "price_premium",
    "invoice_excess",
)

# The weight of each measure (row) within each criterion (column).
CRITERION_PARTS = np.array(
    [[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 0.75], [0, 0, 0, 0.25], [0] * 4, [0] * 4]
)
