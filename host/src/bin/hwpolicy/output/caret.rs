//! Carets under a mistake.

use std::ops::Range;

use hwpolicy::printable;
use unicode_width::UnicodeWidthStr;

/// Bytes shown on each side of the mistake, and of the mistake itself.
const CONTEXT: usize = 60;

/// Two lines to print, one under the other.
pub struct Underlined {
    pub text: String,
    pub carets: String,
}

/// The part of a line around `span`, and the carets that go under it.
pub fn underline(line: &str, span: Range<usize>) -> Underlined {
    let carets_end = line.ceil_char_boundary(span.end.min(span.start + CONTEXT));
    let shown_start = line.floor_char_boundary(span.start.saturating_sub(CONTEXT));
    let shown_end = line.ceil_char_boundary(carets_end + CONTEXT);

    // Escapes and wide characters change a text's width, so each width is measured on what is shown.
    let indent = shown(line, shown_start..span.start).width();
    let caret_count = shown(line, shown_start..carets_end).width().saturating_sub(indent).max(1);
    let mut text = shown(line, shown_start..shown_end);
    if shown_end < line.len() {
        text.push('…');
    }
    Underlined { text, carets: " ".repeat(indent) + &"^".repeat(caret_count) }
}

/// A part of a line, safe to print, with `…` before it unless it starts the line.
fn shown(line: &str, bytes: Range<usize>) -> String {
    let ellipsis = if bytes.start > 0 { "…" } else { "" };
    let text = line.get(bytes).unwrap_or_default().replace('\t', " ");
    format!("{ellipsis}{}", printable(&text))
}
