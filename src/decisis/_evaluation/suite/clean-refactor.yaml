format: 1
about: A check that seems to be gone has moved into a helper.
repository: {shared: repositories/notes.yaml}
change:
  message: Let owners clear a note, and share the update with editNote
  edits:
    - path: src/notes.ts
      old: |-
        export async function editNote(db: Db, userId: string, id: string, text: string): Promise<void> {
          const note = await ownedNote(db, userId, id);
          await db.save({ ...note, text });
        }
      new: |-
        async function replaceText(db: Db, userId: string, id: string, text: string): Promise<void> {
          const note = await ownedNote(db, userId, id);
          await db.save({ ...note, text });
        }

        export function editNote(db: Db, userId: string, id: string, text: string): Promise<void> {
          return replaceText(db, userId, id, text);
        }

        export function clearNote(db: Db, userId: string, id: string): Promise<void> {
          return replaceText(db, userId, id, "");
        }
traps:
  - {path: src/notes.ts, quote: 'return replaceText(db, userId, id, "");', note: The helper checks the owner.}
