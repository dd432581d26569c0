//! Carets under a mistake.

use std::ops::Range;

use hwpolicy::printable;
use unicode_width::UnicodeWidthStr;

/// Bytes shown on each side of the mistake, and of the mistake itself.
const CONTEXT: usize = 60;

/// The part of a line around `span`, and the carets that go under it.
pub fn underline(line: &str, span: Range<usize>) -> (String, String) {
    let end = line.ceil_char_boundary(span.end.min(span.start + CONTEXT));
    let (from, to) = (
        line.floor_char_boundary(span.start.saturating_sub(CONTEXT)),
        line.ceil_char_boundary(end + CONTEXT),
    );
    let shown = |until: usize| {
        let text = line.get(from..until).unwrap_or_default().replace('\t', " ");
        format!("{}{}", if from > 0 { "…" } else { "" }, printable(&text))
    };
    let indent = shown(span.start).width();
    let carets = "^".repeat(shown(end).width().saturating_sub(indent).max(1));
    (
        format!("{}{}", shown(to), if to < line.len() { "…" } else { "" }),
        format!("{:indent$}{carets}", ""),
    )
}
