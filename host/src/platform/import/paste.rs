//! What a terminal, a log or a web page adds to a tool's output.

/// The text without colour codes, a log's timestamps and no-break spaces. Line numbers stay true.
pub fn cleaned(text: &str) -> String {
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    let mut cleaned = String::new();
    for line in text.split_terminator(['\n', '\r']) {
        let line = anstream::adapter::strip_str(line).to_string().replace('\u{a0}', " ");
        cleaned.push_str(without_timestamp(&line));
        cleaned.push('\n');
    }
    cleaned
}

/// GitHub Actions and `kubectl logs --timestamps` start a line with `2026-06-25T18:45:27.095Z `.
fn without_timestamp(line: &str) -> &str {
    let (first_word, rest) = line.split_once(' ').unwrap_or((line, ""));
    if humantime::parse_rfc3339(first_word).is_ok() { rest } else { line }
}

/// Whether a line is a shell's prompt, such as `user@host:~$ nvidia-smi` or `PS C:\>`.
pub fn is_prompt(line: &str) -> bool {
    let start = line.trim().split(',').next().unwrap_or_default();
    // The `%` of zsh is also the unit of a value such as `0 %`.
    let is_value = start.starts_with(|c: char| c.is_ascii_digit());
    let ends_prompt =
        |word: &str| word.ends_with(['$', '#', '>', '❯', '➜']) || (word == "%" && !is_value);
    start.split(' ').any(ends_prompt) || start.contains('@') || start.contains("nvidia-smi")
}

/// Whether a line is a warning, or the fence of a block of code in Markdown.
pub fn is_remark(line: &str) -> bool {
    let line = line.trim_start().to_ascii_lowercase();
    line.starts_with("warning") || line.starts_with("```")
}
