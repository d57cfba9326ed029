"""Past tickets as cases: the ones most like a new ticket, and the groups that they form."""
