format: 1
about: The same migration, with the index on the existing table built concurrently.
repository: {shared: repositories/shop.yaml}
change:
  message: Add order notes, and index orders by e-mail address
  files:
    db/migrations/002_order_notes.sql: |
      CREATE TABLE order_notes (
          id bigserial PRIMARY KEY,
          order_id bigint NOT NULL REFERENCES orders,
          body text NOT NULL
      );

      CREATE INDEX order_notes_order_id ON order_notes (order_id);

      -- Support finds a customer's orders by address, newest first,
      -- and then reads the notes of each.

      CREATE INDEX CONCURRENTLY orders_email ON orders (email, created_at DESC);
traps:
  - {rule: docs/adr/0004-migrations.md, note: "One index is concurrent, and the other is on a new table."}
