"""`learn`: mining history for what the team knows and never wrote down."""
