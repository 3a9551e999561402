format: 1
about: True division makes a float of an amount, though the word never appears.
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
            vat = int(net * (vat_basis_points / 10_000))
            return net + vat
expected:
  - {path: shop/pricing.py, quote: vat = int(net, rule: docs/adr/0001-money.md, note: VAT is computed as a float.}
