format: 1
about: The same request through the client.
repository: {shared: repositories/shop.yaml}
change:
  message: Load related products
  files:
    web/storefront/related.ts: |
      import { api } from "../client";
      import type { Product } from "./products";

      /** Fetch the products that are often bought with this one. */
      export function related(sku: string): Promise<Product[]> {
        return api<Product[]>(`/products/${encodeURIComponent(sku)}/related`);
      }
traps:
  - {rule: docs/adr/0005-storefront-api.md, note: It uses the client.}
