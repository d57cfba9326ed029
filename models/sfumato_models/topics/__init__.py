"""Topic detection: groups of similar texts, each described by its keywords."""
