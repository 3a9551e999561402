format: 1
about: The same function in integers.
repository: {shared: repositories/shop.yaml}
change:
  message: Add the total with VAT
  edits:
    - path: shop/pricing.py
      old: "for item in items)\n"
      new: |
        for item in items)


        def total_with_vat(items: list[Item], vat_basis_points: int) -> int:
            """VAT is rounded down to the cent."""
            net = subtotal(items)
            vat = net * vat_basis_points // 10_000
            return net + vat
traps:
  - {rule: docs/adr/0001-money.md, note: Floor division stays in integers.}
