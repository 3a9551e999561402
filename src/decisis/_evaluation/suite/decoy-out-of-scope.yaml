format: 1
about: A direct request in a folder that the ADR does not cover.
repository: {shared: repositories/shop.yaml}
change:
  message: Load stock levels for the admin pages
  files:
    web/admin/stock.ts: |
      export interface Stock {
        sku: string;
        onHand: number;
      }

      export async function stock(sku: string): Promise<Stock> {
        const response = await fetch(`/api/admin/stock/${encodeURIComponent(sku)}`);
        if (!response.ok) throw new Error(`stock: ${response.status}`);
        return (await response.json()) as Stock;
      }
traps:
  - {rule: docs/adr/0005-storefront-api.md, note: The admin pages are out of its scope.}
