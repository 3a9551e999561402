"""The tickets of Jira and Linear that a change names. `reading.py` is the way in."""
