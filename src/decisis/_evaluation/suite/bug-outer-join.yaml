format: 1
about: A filter in WHERE drops rows that the outer join was there to keep.
repository: {shared: repositories/library.yaml}
change:
  message: Count only the loans that are still out
  edits:
    - {path: sql/loans_per_member.sql, old: GROUP BY, new: "WHERE l.returned_on IS NULL\nGROUP BY"}
expected:
  - {path: sql/loans_per_member.sql, quote: WHERE l.returned_on, note: Members who returned everything get no row.}
