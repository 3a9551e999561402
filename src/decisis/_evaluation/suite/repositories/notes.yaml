format: 1
about: A notes service in TypeScript with a Python job, and no recorded decisions.
files:
  src/notes.ts: |
    export interface Note {
      id: string;
      ownerId: string;
      text: string;
    }

    export interface Db {
      find(id: string): Promise<Note | undefined>;
      save(note: Note): Promise<void>;
      remove(id: string): Promise<void>;
    }

    export async function ownedNote(db: Db, userId: string, id: string): Promise<Note> {
      const note = await db.find(id);
      if (!note || note.ownerId !== userId) throw new Error("no such note");
      return note;
    }

    export async function editNote(db: Db, userId: string, id: string, text: string): Promise<void> {
      const note = await ownedNote(db, userId, id);
      await db.save({ ...note, text });
    }

    export async function deleteNote(db: Db, userId: string, id: string): Promise<void> {
      const note = await ownedNote(db, userId, id);
      await db.remove(note.id);
    }
  jobs/paging.py: |
    def page(rows: list, number: int, size: int) -> list:
        """One page of rows. The first page has the number 1."""
        start = (number - 1) * size
        return rows[start : start + size]
  jobs/export.py: |
    from jobs.paging import page


    def export(rows: list, write) -> None:
        """Write every row, a hundred at a time."""
        number = 1
        while batch := page(rows, number, 100):
            write(batch)
            number += 1
  jobs/search.py: |
    import sqlite3


    def search(db: sqlite3.Connection, owner_id: str, word: str) -> list:
        """The owner's notes that hold `word`, as typed into the search box."""
        query = "SELECT id, text FROM notes WHERE owner_id = ? AND instr(text, ?) > 0"
        return db.execute(query, (owner_id, word)).fetchall()
