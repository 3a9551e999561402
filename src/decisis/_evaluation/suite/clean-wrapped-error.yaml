format: 1
about: The same wrapping, with the caller brought along.
repository: {shared: repositories/relay.yaml}
change:
  message: Name the key in look-up errors
  edits:
    - {path: store.go, old: "\t\"errors\"\n", new: "\t\"errors\"\n\t\"fmt\"\n"}
    - {path: store.go, old: 'return "", ErrNotFound', new: 'return "", fmt.Errorf("link %q: %w", key, ErrNotFound)'}
    - {path: handler.go, old: import "net/http", new: "import (\n\t\"errors\"\n\t\"net/http\"\n)"}
    - {path: handler.go, old: err == ErrNotFound, new: "errors.Is(err, ErrNotFound)"}
traps:
  - {path: store.go, quote: fmt.Errorf(, note: The only caller unwraps it.}
