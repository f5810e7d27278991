"""`detect`, and the scoring of recordings that `evaluate` shares with it."""
