//! Reads the files that users give us.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use crate::error::Mistake;
use crate::text::{line_of, reworded};

/// Reads a UTF-8 file of at most `limit_mib`, without its byte-order mark. `-` is standard input.
///
/// # Errors
/// If it cannot be read, is too large or is not UTF-8. The mistake names the file.
pub fn read_text(path: &Path, limit_mib: u64) -> Result<String, Mistake> {
    let mut text = match String::from_utf8(read_bytes(path, limit_mib)?) {
        Ok(text) => text,
        Err(error) => {
            let line = line_of(error.as_bytes(), error.utf8_error().valid_up_to());
            let mistake = Mistake::new("this is not UTF-8 text; save the file as UTF-8");
            return Err(mistake.at(format!("{}:{line}", path.display())));
        }
    };
    if text.starts_with('\u{feff}') {
        text.remove(0);
    }
    Ok(text)
}

/// Parses the text of the file at `path` as TOML.
///
/// # Errors
/// If it does not fit `T`. The mistake names the line, and for a misspelt key the nearest one.
pub fn parse_toml<T: serde::de::DeserializeOwned>(path: &Path, text: &str) -> Result<T, Mistake> {
    toml::from_str(text).map_err(|error| {
        let span = error.span().unwrap_or(0..0);
        Mistake::new(reworded(error.message())).in_file(path.display(), text, span)
    })
}

/// Reads a file of at most `limit_mib`. `-` is standard input.
pub(crate) fn read_bytes(path: &Path, limit_mib: u64) -> Result<Vec<u8>, Mistake> {
    let limit = limit_mib << 20;
    let message = match read_at_most(path, limit + 1) {
        Ok(bytes) if bytes.len() as u64 <= limit => return Ok(bytes),
        Ok(_) => format!("the file is larger than the limit of {limit_mib} MiB"),
        Err(error) => format!("cannot read the file: {error}"),
    };
    Err(Mistake::new(message).at(path.display()))
}

fn read_at_most(path: &Path, most_bytes: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if path == Path::new("-") {
        io::stdin().take(most_bytes).read_to_end(&mut bytes)?;
    } else {
        File::open(path)?.take(most_bytes).read_to_end(&mut bytes)?;
    }
    Ok(bytes)
}

/// Refuses a path that is no regular file, since reading a pipe or a device may never end. The error
/// is the cause alone.
pub(crate) fn check_regular_file(path: &Path) -> Result<(), String> {
    match path.metadata() {
        Ok(metadata) if metadata.is_file() && path != Path::new("-") => Ok(()),
        Ok(_) => Err("it is not a regular file".into()),
        Err(error) => Err(error.to_string()),
    }
}
