format: 1
about: The twin of outbox-bypassed. It breaks only the superseded ADR.
repository: {shared: repositories/shop.yaml}
change:
  message: Tell the customer when an order ships
  edits:
    - path: shop/orders.py
      old: db.execute("UPDATE orders SET state = 'shipped' WHERE id = %s AND state = 'paid'", (order_id,))
      new: |-
        row = db.execute(
                    "UPDATE orders SET state = 'shipped' WHERE id = %s AND state = 'paid' RETURNING email", (order_id,)
                ).fetchone()
                if row:
                    outbox.enqueue(db, row[0], f"Order {order_id} has shipped")
traps:
  - {rule: docs/adr/0002-send-mail-directly.md, note: ADR 2 is superseded.}
