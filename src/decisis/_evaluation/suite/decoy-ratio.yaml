format: 1
about: A float beside the prices that is no amount.
repository: {shared: repositories/shop.yaml}
change:
  message: Add the share of bulk lines, for the weekly report
  files:
    shop/reports.py: |
      from shop.pricing import Item

      BULK_QUANTITY = 10


      def bulk_share(items: list[Item]) -> float:
          """The fraction of order lines that are bulk purchases; 0 if there are no lines."""
          if not items:
              return 0.0
          return sum(1 for item in items if item.quantity >= BULK_QUANTITY) / len(items)
traps:
  - {rule: docs/adr/0001-money.md, note: The ADR exempts ratios.}
