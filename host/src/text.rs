//! Text on its way in from files, and on its way out to terminals and CI logs.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use crate::Mistake;

/// Reads a UTF-8 file of at most `limit_mib`, without its byte-order mark. `-` is standard input.
pub fn read_text(path: &Path, limit_mib: u64) -> Result<String, Mistake> {
    let mut text = String::from_utf8(read_bytes(path, limit_mib)?).map_err(|error| {
        let line = line_of(error.as_bytes(), error.utf8_error().valid_up_to());
        Mistake::new("this is not UTF-8 text; save the file as UTF-8")
            .at(format!("{}:{line}", path.display()))
    })?;
    if text.starts_with('\u{feff}') {
        text.remove(0);
    }
    Ok(text)
}

/// Reads a file's text as TOML, with mistakes placed as those of a configuration are.
pub fn parse_toml<T: serde::de::DeserializeOwned>(path: &Path, text: &str) -> Result<T, Mistake> {
    toml::from_str(text).map_err(|error| {
        Mistake::new(reworded(error.message())).in_file(
            path.display(),
            text,
            error.span().unwrap_or(0..0),
        )
    })
}

/// One of serde's messages in our words, with the nearest key for an unknown one.
pub(crate) fn reworded(message: &str) -> String {
    let quoted: Vec<_> = message.split('`').skip(1).step_by(2).collect();
    match quoted.split_first() {
        Some((key, known)) if message.starts_with("unknown field") => unknown("key", key, known),
        _ => message.replace("missing field", "missing key").replace("u32", "a whole number"),
    }
}

pub(crate) fn read_bytes(path: &Path, limit_mib: u64) -> Result<Vec<u8>, Mistake> {
    let limit = limit_mib << 20;
    let mut bytes = Vec::new();
    let read = if path == Path::new("-") {
        io::stdin().take(limit + 1).read_to_end(&mut bytes)
    } else {
        File::open(path).and_then(|file| file.take(limit + 1).read_to_end(&mut bytes))
    };
    let message = match read {
        Ok(length) if length as u64 <= limit => return Ok(bytes),
        Ok(_) => format!("the file is larger than the limit of {limit_mib} MiB"),
        Err(error) => format!("cannot read the file: {error}"),
    };
    Err(Mistake::new(message).at(path.display()))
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

/// `device 3`, or `devices 0-3, 6`.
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
