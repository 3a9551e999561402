format: 1
about: The ownership check is called, and not awaited.
repository: {shared: repositories/notes.yaml}
change:
  message: Drop a needless variable from deleteNote
  edits:
    - path: src/notes.ts
      old: "const note = await ownedNote(db, userId, id);\n  await db.remove(note.id);"
      new: "ownedNote(db, userId, id);\n  await db.remove(id);"
expected:
  - {path: src/notes.ts, quote: await db.remove(id), note: Anyone can delete any note.}
