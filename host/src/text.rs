//! Words for messages, and text made safe for terminals and CI logs.

use std::borrow::Cow;

/// One of serde's messages in our words, with the nearest key for an unknown one.
pub(crate) fn reworded(message: &str) -> String {
    let Some(key) = unknown_field(message) else {
        return message.replace("missing field", "missing key").replace("u32", "a whole number");
    };
    // After the unknown key, the message quotes each key that it expected.
    let expected: Vec<&str> = message.split('`').skip(3).step_by(2).collect();
    unknown("key", key, &expected)
}

/// The key that one of serde's messages calls unknown. Its errors have no kind to match on.
pub(crate) fn unknown_field(message: &str) -> Option<&str> {
    message.strip_prefix("unknown field `")?.split('`').next()
}

/// The line of a byte offset, from 1.
pub(crate) fn line_of(text: impl AsRef<[u8]>, offset: usize) -> usize {
    text.as_ref().iter().take(offset).filter(|&&byte| byte == b'\n').count() + 1
}

/// Makes text safe to show: one line, with no terminal escape and no CI log command.
///
/// ```
/// assert_eq!(hwpolicy::printable("two\nlines"), r"two\nlines");
/// ```
pub fn printable(text: &str) -> Cow<'_, str> {
    if is_plainly_safe(text) {
        return Cow::Borrowed(text);
    }
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        // Line separators and the marks that reverse text are not control characters to Rust.
        if c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}') {
            safe.extend(c.escape_default());
            continue;
        }
        // `##[…]` is a command anywhere in a line, and `::…` at its start.
        let completes_command =
            (c == '#' && safe.ends_with('#')) || (c == ':' && safe.trim_start() == ":");
        if completes_command {
            safe.push(' ');
        }
        safe.push(c);
    }
    Cow::Owned(safe)
}

/// A quick test that most texts pass: printable ASCII with no `#`, and no `::` at the start.
fn is_plainly_safe(text: &str) -> bool {
    let mut is_safe = !text.trim_start().starts_with("::");
    // With no early exit the compiler tests many bytes at once, and every verdict comes through here.
    for byte in text.bytes() {
        is_safe &= (b' '..=b'~').contains(&byte) & (byte != b'#');
    }
    is_safe
}

/// The first `most` characters of a text, made [`printable`].
pub(crate) fn shortened(text: &str, most: usize) -> String {
    printable(&format!("{text:.most$}")).into_owned()
}

/// Device indices as messages give them.
///
/// ```
/// assert_eq!(hwpolicy::device_list(&[3]), "device 3");
/// assert_eq!(hwpolicy::device_list(&[0, 1, 2, 3, 6]), "devices 0-3, 6");
/// ```
pub fn device_list(devices: &[u32]) -> String {
    let mut runs = Vec::new();
    for run in devices.chunk_by(|before, after| before.checked_add(1) == Some(*after)) {
        match run {
            [first, .., last] => runs.push(format!("{first}-{last}")),
            [only] => runs.push(only.to_string()),
            [] => {}
        }
    }
    let noun = if devices.len() == 1 { "device" } else { "devices" };
    format!("{noun} {}", runs.join(", "))
}

/// The form in which words and keys are compared: lower case, with `_` for `-`.
pub(crate) fn fold(word: &str) -> String {
    let mut folded = word.replace('-', "_");
    folded.make_ascii_lowercase();
    folded
}

/// The known word that `typed` is probably a slip for.
pub(crate) fn nearest<'a>(
    typed: &str,
    known: impl IntoIterator<Item = &'a str>,
) -> Option<&'a str> {
    let typed = fold(&format!("{typed:.100}"));
    let most_edits = (typed.len() / 3).clamp(1, 3);
    let mut candidates = Vec::new();
    for word in known {
        let edits = strsim::osa_distance(&typed, &fold(word));
        let is_cut_short = typed.len() > 2 && word.starts_with(&typed);
        if edits <= most_edits || is_cut_short {
            candidates.push((edits, word));
        }
    }
    let (_, word) = candidates.into_iter().min_by_key(|(edits, _)| *edits)?;
    Some(word)
}

/// ``unknown WHAT `typed`; did you mean …?``, or the list of known words if none is close.
pub(crate) fn unknown(what: &str, typed: &str, known: &[&str]) -> String {
    match nearest(typed, known.iter().copied()) {
        Some(word) => format!("unknown {what} `{typed:.100}`; did you mean `{word}`?"),
        None => format!("unknown {what} `{typed:.100}`; the choices are {}", known.join(", ")),
    }
}

#[cfg(test)]
mod tests {
    use super::printable;

    #[test]
    fn printable_text_cannot_steer_a_terminal_or_a_log() {
        assert_eq!(
            printable("needs cc >= 9.0; test_a.py::b #1 é"),
            "needs cc >= 9.0; test_a.py::b #1 é"
        );
        assert_eq!(printable("a\n\u{1b}[2J\u{202e}"), r"a\n\u{1b}[2J\u{202e}");
        assert_eq!(printable(" ::error::x ##[group]"), " : :error::x # #[group]");
    }
}
