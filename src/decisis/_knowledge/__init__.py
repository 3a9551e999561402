"""What the team has decided: discovery, status, ranking and rules."""
