format: 1
about: An optimisation counts bytes where it counted characters.
repository: {shared: repositories/digest.yaml}
change:
  message: Spare `shorten` a pass and an allocation
  files:
    src/text.rs: |
      /// The first `limit` characters, with an ellipsis if any were cut.
      pub fn shorten(text: &str, limit: usize) -> String {
          if text.len() <= limit {
              return text.to_string();
          }
          format!("{}…", &text[..limit])
      }
expected:
  - {path: src/text.rs, lines: 3-6, note: "The limit is taken as bytes, so text that is not ASCII can panic."}
