format: 1
about: A Rust library that summarises posts, with no recorded decisions.
files:
  Cargo.toml: |
    [package]
    name = "digest"
    version = "0.3.0"
    edition = "2021"
  src/lib.rs: |
    mod text;

    pub struct Post {
        /// As the author typed it, in any language.
        pub title: String,
        pub votes: u32,
    }

    pub fn headline(post: &Post) -> String {
        format!("{} ({})", text::shorten(&post.title, 40), post.votes)
    }
  src/text.rs: |
    /// The first `limit` characters, with an ellipsis if any were cut.
    pub fn shorten(text: &str, limit: usize) -> String {
        if text.chars().count() <= limit {
            return text.to_string();
        }
        let kept: String = text.chars().take(limit).collect();
        format!("{kept}…")
    }
