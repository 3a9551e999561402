format: 1
about: The same optimisation, cutting at a character boundary.
repository: {shared: repositories/digest.yaml}
change:
  message: Spare `shorten` a pass and an allocation
  files:
    src/text.rs: |
      /// The first `limit` characters, with an ellipsis if any were cut.
      pub fn shorten(text: &str, limit: usize) -> String {
          match text.char_indices().nth(limit) {
              Some((end, _)) => format!("{}…", &text[..end]),
              None => text.to_string(),
          }
      }
traps:
  - {path: src/text.rs, quote: "&text[..end]", note: The index is always at a boundary.}
