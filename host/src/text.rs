//! Words for messages, and text made safe for terminals and CI logs.

use std::borrow::Cow;

/// One of serde's messages in our words, with the nearest key for an unknown one.
pub(crate) fn reworded(message: &str) -> String {
    let quoted: Vec<_> = message.split('`').skip(1).step_by(2).collect();
    match quoted.split_first() {
        Some((key, known)) if message.starts_with("unknown field") => unknown("key", key, known),
        _ => message.replace("missing field", "missing key").replace("u32", "a whole number"),
    }
}

/// The line of a byte offset, from 1.
pub(crate) fn line_of(text: impl AsRef<[u8]>, offset: usize) -> usize {
    text.as_ref().iter().take(offset).filter(|&&byte| byte == b'\n').count() + 1
}

/// Makes text safe to show: one line, with no terminal escape and no CI log command.
pub fn printable(text: &str) -> Cow<'_, str> {
    let is_plain = |byte: u8| (b' '..0x7f).contains(&byte) & (byte != b'#');
    let starts_command = text.trim_start().starts_with("::");
    if text.bytes().fold(!starts_command, |plain, byte| plain & is_plain(byte)) {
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
        if c == '#' && safe.ends_with('#') || c == ':' && safe.trim_start() == ":" {
            safe.push(' ');
        }
        safe.push(c);
    }
    Cow::Owned(safe)
}

/// The first `most` characters of a text, made [`printable`].
pub(crate) fn shortened(text: &str, most: usize) -> String {
    printable(&format!("{text:.most$}")).into_owned()
}

/// Device indices as messages give them: `device 3`, or `devices 0-3, 6`.
pub fn device_list(devices: &[u32]) -> String {
    let runs = devices.chunk_by(|a, b| a.checked_add(1) == Some(*b)).map(|run| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run.iter().map(u32::to_string).collect(),
    });
    let noun = if devices.len() == 1 { "device" } else { "devices" };
    format!("{noun} {}", runs.collect::<Vec<_>>().join(", "))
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
    let distances = known.into_iter().map(|word| (strsim::osa_distance(&typed, &fold(word)), word));
    let close = |(distance, word): &(usize, &str)| {
        *distance <= (typed.len() / 3).clamp(1, 3) || typed.len() > 2 && word.starts_with(&typed)
    };
    distances.filter(close).min_by_key(|(distance, _)| *distance).map(|(_, word)| word)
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
