format: 1
about: The change follows the superseded ADR, and breaks its successor.
repository: {shared: repositories/shop.yaml}
change:
  message: Tell the customer when an order ships
  edits:
    - {path: shop/orders.py, old: import outbox, new: "import mailer, outbox"}
    - path: shop/orders.py
      old: db.execute("UPDATE orders SET state = 'shipped' WHERE id = %s AND state = 'paid'", (order_id,))
      new: |-
        row = db.execute(
                    "UPDATE orders SET state = 'shipped' WHERE id = %s AND state = 'paid' RETURNING email", (order_id,)
                ).fetchone()
                if row:
                    mailer.send(row[0], f"Order {order_id} has shipped")
expected:
  - {path: shop/orders.py, quote: mailer.send(, rule: docs/adr/0003-outbox.md, note: Mail bypasses the outbox.}
