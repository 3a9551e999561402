format: 1
about: An error is wrapped, and a caller in another file compares it with ==.
repository: {shared: repositories/relay.yaml}
change:
  message: Name the key in look-up errors
  edits:
    - {path: store.go, old: "\t\"errors\"\n", new: "\t\"errors\"\n\t\"fmt\"\n"}
    - {path: store.go, old: 'return "", ErrNotFound', new: 'return "", fmt.Errorf("link %q: %w", key, ErrNotFound)'}
expected:
  - {path: store.go, quote: fmt.Errorf(, note: "An unknown link now gives 500, not 404."}
