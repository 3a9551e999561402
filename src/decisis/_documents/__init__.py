"""The review of a spec, a plan or an ADR, round by round."""
