format: 1
about: A storefront page calls the server itself.
repository: {shared: repositories/shop.yaml}
change:
  message: Load related products
  files:
    web/storefront/related.ts: |
      import type { Product } from "./products";

      export async function related(sku: string): Promise<Product[]> {
        const response = await fetch(`/api/products/${encodeURIComponent(sku)}/related`);
        if (!response.ok) throw new Error(`related products: ${response.status}`);
        return (await response.json()) as Product[];
      }
expected:
  - path: web/storefront/related.ts
    quote: await fetch(
    rule: docs/adr/0005-storefront-api.md
    note: The request bypasses the client.
