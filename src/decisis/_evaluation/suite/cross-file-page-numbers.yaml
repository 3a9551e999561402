format: 1
about: Pages are counted from 0, and a caller in another file still starts at 1.
repository: {shared: repositories/notes.yaml}
change:
  message: Number pages from 0, as the web client does
  edits:
    - {path: jobs/paging.py, old: has the number 1, new: has the number 0}
    - {path: jobs/paging.py, old: (number - 1) * size, new: number * size}
expected:
  - {path: jobs/paging.py, quote: start = number, note: The export leaves out the first hundred rows.}
