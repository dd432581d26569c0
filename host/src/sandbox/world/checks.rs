//! Checks the words and values that a describing policy gives. Each error is a part of the message
//! of that policy's failure.

use crate::sandbox::wit::{self, describe};

const MAX_WORD_BYTES: usize = 128;
/// A value is copied for each subject on every fetch, so it must stay small.
const MAX_VALUE_BYTES: usize = 1024;
/// The most pairs in the `more` of a declaration.
const MAX_DETAILS: usize = 16;

/// Checks all of a declaration but its words.
pub fn check_declaration(declaration: &describe::Declaration) -> Result<(), String> {
    if let Err(flaw) = check_value(&declaration.otherwise, &declaration.kind) {
        return Err(format!("it declared words whose default {flaw}"));
    }
    let has_large_detail =
        declaration.more.iter().any(|(key, value)| key.len() + bytes_in(value) > MAX_VALUE_BYTES);
    if has_large_detail || declaration.more.len() > MAX_DETAILS {
        return Err("it declared words with oversized details".into());
    }
    Ok(())
}

pub fn check_word(spelling: &str, needs_prefix: bool) -> Result<(), String> {
    let fits = (1..=MAX_WORD_BYTES).contains(&spelling.len());
    if !fits || !spelling.bytes().all(is_word_byte) {
        return Err(format!("it declared `{spelling:.100}`, which is not a word"));
    }
    if needs_prefix && !spelling.contains('.') {
        return Err(format!(
            "it declared `{spelling}` with no prefix; write `acme.{spelling}` or the like"
        ));
    }
    Ok(())
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'.')
}

/// The error completes a sentence about the value: "is of kind text, not flag".
pub fn check_value(value: &wit::Value, declared_kind: &str) -> Result<(), String> {
    let kind = match value {
        wit::Value::Unknown | wit::Value::Inapplicable => return Ok(()),
        wit::Value::Flag(_) => "flag",
        wit::Value::Integer(_) => "integer",
        wit::Value::Size(_) => "size",
        wit::Value::Version(_) => "version",
        wit::Value::Text(_) => "text",
        wit::Value::Texts(_) | wit::Value::Indices(_) => "list",
    };
    if kind != declared_kind {
        return Err(format!("is of kind {kind}, not {declared_kind:.40}"));
    }
    if bytes_in(value) > MAX_VALUE_BYTES {
        return Err(format!("is longer than {MAX_VALUE_BYTES} bytes"));
    }
    Ok(())
}

/// The bytes that a value points to in a guest's memory.
fn bytes_in(value: &wit::Value) -> usize {
    match value {
        wit::Value::Text(text) => text.len(),
        wit::Value::Version(numbers) | wit::Value::Indices(numbers) => 4 * numbers.len(),
        wit::Value::Texts(texts) => texts.iter().map(|text| 8 + text.len()).sum(),
        _ => 0,
    }
}
