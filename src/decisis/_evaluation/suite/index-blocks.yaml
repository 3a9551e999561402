format: 1
about: Of two plain indexes, only the one on an existing table breaks the rule.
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

      CREATE INDEX orders_email ON orders (email, created_at DESC);
expected:
  - path: db/migrations/002_order_notes.sql
    quote: CREATE INDEX orders_email
    rule: docs/adr/0004-migrations.md
    note: The index is built without CONCURRENTLY.
traps:
  - path: db/migrations/002_order_notes.sql
    quote: CREATE INDEX order_notes_order_id
    rule: docs/adr/0004-migrations.md
    note: A new table is exempt.
