//! How names are compared. The build script includes this file too, so the tables agree with it.

/// The text's letters and digits alone, in lower case.
pub fn squash(text: &str) -> String {
    text.to_ascii_lowercase().replace(|c: char| !c.is_ascii_alphanumeric(), "")
}
