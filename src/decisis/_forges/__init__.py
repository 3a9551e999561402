"""GitHub, and Gitea or Forgejo, behind one small protocol."""
