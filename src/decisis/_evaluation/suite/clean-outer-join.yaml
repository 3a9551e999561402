format: 1
about: The same filter in the join's condition.
repository: {shared: repositories/library.yaml}
change:
  message: Count only the loans that are still out
  edits:
    - {path: sql/loans_per_member.sql, old: l.member_id = m.id, new: l.member_id = m.id AND l.returned_on IS NULL}
traps:
  - {path: sql/loans_per_member.sql, quote: LEFT JOIN, note: Every member keeps a row.}
