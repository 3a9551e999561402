"""What a model is shown: the diff in parts, the rules, and the code and the talk around a change."""
