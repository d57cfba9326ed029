"""SAP's dialect: its paths, envelopes and error shapes over the same calls."""
