"""Questions that people ask about posted findings, and the findings that fall to them. `settle.py` is the way in."""
