format: 1
about: A requirement has no measure, and no criterion.
repository:
  shared: repositories/shop.yaml
  files:
    specs/saved-cart/spec.md: |
      # Spec: Hold a cart for later

      ## Problem

      Last quarter, 140 support tickets came from signed-in customers whose cart was gone after they closed the browser.

      ## Requirements

      - FR-001: When a signed-in customer changes their cart, the shop must store its SKUs and quantities in their account before it responds.
      - FR-002: When a customer signs in, the shop must replace the browser's cart with the stored cart, if there is one.
      - FR-003: If there is no stored cart at sign-in, the shop must keep the browser's cart, and store it.
      - FR-004: The shop must delete a stored cart 30 days (720 hours) after it was last stored.
      - FR-005: When an order is placed, the shop must delete the stored cart.
      - FR-006: The shop must show a restored cart at current prices, leaving out each SKU that is no longer sold.
      - FR-007: The shop must refuse to store a cart that is unreasonably large or looks suspicious.

      ## Edge cases

      - Two devices change the cart: the change that reaches the server last replaces the whole stored cart.
      - Storing fails: the cart stays as it was, and the customer sees "Your cart could not be updated".
      - Reading the stored cart fails at sign-in: the sign-in fails with "Please try again", and neither cart changes.
      - An empty cart is not stored: to empty the cart deletes the stored one.

      ## Acceptance criteria

      - A customer adds two of a SKU, signs in on another device, and sees two of that SKU (FR-001, FR-002).
      - A customer with no stored cart fills a cart, signs in, and sees that cart, also on another device (FR-003).
      - A customer who signs in 31 days after the cart was last stored, in a new browser, sees an empty cart (FR-004).
      - A customer orders, signs in on a new device, and sees an empty cart (FR-005).
      - A stored cart has one SKU whose price rose and one that was withdrawn; it shows only the first, at the new price (FR-006).

      ## Out of scope

      Guests' carts, merging two carts, reserving stock, and reminders.
document: specs/saved-cart/spec.md
expected:
  - {path: specs/saved-cart/spec.md, quote: unreasonably large, note: Nobody can tell which carts must be refused.}
