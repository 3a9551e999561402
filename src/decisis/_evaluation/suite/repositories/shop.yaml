format: 1
about: A web shop in Python, SQL and TypeScript, with five ADRs. One is superseded, and one covers a single folder.
files:
  docs/adr/0001-money.md: |
    # 1. Money is whole cents

    ## Status

    Accepted

    ## Context

    Invoices differed from the payment provider's totals by a cent.

    ## Decision

    Amounts of money in `shop/` must be computed as integer cents. A binary floating-point number must never hold an
    amount or a step in computing one. Ratios for reports are not money.

    ## Consequences

    Rates are kept in basis points.
  docs/adr/0002-send-mail-directly.md: |
    # 2. Send mail directly

    ## Status

    Superseded by [ADR 3](0003-outbox.md)

    ## Context

    Our queue lost messages.

    ## Decision

    Order handlers must send customer mail at once with `mailer.send`. Mail must not be queued.

    ## Consequences

    A slow mail server slows the request.
  docs/adr/0003-outbox.md: |
    # 3. Mail goes through the outbox

    ## Status

    Accepted. Supersedes [ADR 2](0002-send-mail-directly.md).

    ## Context

    Requests waited on the mail server, and nothing recorded what a customer had been told.

    ## Decision

    Code in `shop/` must hand customer mail to `outbox.enqueue`. Only the outbox worker may talk to the mail server.

    ## Consequences

    Mail can be a minute late.
  docs/adr/0004-migrations.md: |
    # 4. Migrations run under load

    ## Status

    Accepted

    ## Context

    We migrate PostgreSQL 16 while the shop takes orders. Each statement of a migration runs in its own transaction.

    ## Decision

    A migration in `db/migrations/` must not block writes to an existing table while it builds an index. A table that
    the same migration creates is exempt.

    ## Consequences

    Indexes take longer to build.
  docs/adr/0005-storefront-api.md: |
    # 5. One API client in the storefront

    ## Status

    Accepted

    ## Context

    Storefront pages that called the server themselves left out the locale. The admin pages are in English only.

    ## Decision

    Code in `web/storefront/` must reach the server through `api` from `web/client.ts`. This decision does not cover
    `web/admin/`.

    ## Consequences

    New headers are added in one place.
  shop/pricing.py: |
    """Prices, in cents."""

    from dataclasses import dataclass


    @dataclass(frozen=True)
    class Item:
        sku: str
        unit_cents: int
        quantity: int


    def subtotal(items: list[Item]) -> int:
        return sum(item.unit_cents * item.quantity for item in items)
  shop/mailer.py: |
    import smtplib
    from email.message import EmailMessage


    def send(to: str, subject: str) -> None:
        message = EmailMessage()
        message["From"], message["To"], message["Subject"] = "shop@example.com", to, subject
        with smtplib.SMTP("mail.example.com", timeout=10) as server:
            server.send_message(message)
  shop/outbox.py: |
    from shop import mailer


    def enqueue(db, to: str, subject: str) -> None:
        db.execute("INSERT INTO outbox (recipient, subject) VALUES (%s, %s)", (to, subject))


    def work(db) -> None:
        """The outbox worker. One runs at a time."""
        for key, to, subject in db.execute("SELECT id, recipient, subject FROM outbox WHERE NOT sent").fetchall():
            mailer.send(to, subject)
            db.execute("UPDATE outbox SET sent = true WHERE id = %s", (key,))
  shop/orders.py: |
    from shop import outbox


    def mark_paid(db, order_id: int) -> None:
        with db.transaction():
            row = db.execute(
                "UPDATE orders SET state = 'paid' WHERE id = %s AND state = 'new' RETURNING email", (order_id,)
            ).fetchone()
            if row:
                outbox.enqueue(db, row[0], f"Order {order_id} is paid")


    def mark_shipped(db, order_id: int) -> None:
        with db.transaction():
            db.execute("UPDATE orders SET state = 'shipped' WHERE id = %s AND state = 'paid'", (order_id,))
  db/migrations/001_initial.sql: |
    CREATE TABLE orders (
        id bigserial PRIMARY KEY,
        email text NOT NULL,
        state text NOT NULL DEFAULT 'new',
        total_cents bigint NOT NULL,
        created_at timestamptz NOT NULL DEFAULT now()
    );

    CREATE TABLE outbox (
        id bigserial PRIMARY KEY,
        recipient text NOT NULL,
        subject text NOT NULL,
        sent boolean NOT NULL DEFAULT false
    );
  web/client.ts: |
    export async function api<T>(path: string): Promise<T> {
      const response = await fetch(`/api${path}`, { headers: { "X-Locale": document.documentElement.lang } });
      if (!response.ok) throw new Error(`${path}: ${response.status}`);
      return (await response.json()) as T;
    }
  web/storefront/products.ts: |
    import { api } from "../client";

    export interface Product {
      sku: string;
      name: string;
    }

    export function product(sku: string): Promise<Product> {
      return api<Product>(`/products/${encodeURIComponent(sku)}`);
    }
