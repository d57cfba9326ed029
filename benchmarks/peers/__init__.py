"""The same work on LitServe. These modules import nothing of the product."""
