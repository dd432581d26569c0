//! Standard output for answers, and standard error for all else. Colour appears on a terminal only.

mod caret;
pub mod plan;
mod table;

use std::fmt;
use std::io::{self, BufWriter, Write};

use anstream::ColorChoice;
use anstyle::{AnsiColor, Style};
use hwpolicy::{Fault, LogLine, Mistake, Outcome, printable};
use serde::Serialize;

pub use table::Table;

pub const GOOD: Style = AnsiColor::Green.on_default().bold();
pub const WARN: Style = AnsiColor::Yellow.on_default().bold();
pub const BAD: Style = AnsiColor::Red.on_default().bold();
pub const FAINT: Style = Style::new().dimmed();

pub fn style(outcome: Outcome) -> Style {
    match outcome {
        Outcome::Run => GOOD,
        Outcome::Skip => WARN,
        Outcome::Undecided => BAD,
    }
}

pub struct Output {
    pub is_json: bool,
    has_colour: bool,
    stdout: BufWriter<io::StdoutLock<'static>>,
    /// The first write that failed. The command goes on, so that its exit code is still its answer.
    failed: Option<io::Error>,
}

impl Output {
    pub fn new(is_json: bool) -> Self {
        let has_colour =
            !is_json && anstream::AutoStream::choice(&io::stdout()) != ColorChoice::Never;
        Self {
            is_json,
            has_colour,
            stdout: BufWriter::with_capacity(64 << 10, io::stdout().lock()),
            failed: None,
        }
    }

    pub fn line(&mut self, line: impl fmt::Display) {
        self.write(|stdout| writeln!(stdout, "{line}"));
    }

    pub fn json(&mut self, row: &impl Serialize) {
        self.write(|stdout| {
            serde_json::to_writer(&mut *stdout, row)?;
            stdout.write_all(b"\n")
        });
    }

    pub fn paint(&self, style: Style, text: &str) -> String {
        if self.has_colour { format!("{style}{text}{style:#}") } else { text.into() }
    }

    /// Comes before a remark on standard error, so that the two appear in order.
    pub fn flush(&mut self) {
        self.write(Write::flush);
    }

    pub fn is_open(&self) -> bool {
        self.failed.is_none()
    }

    /// A reader that has left is no error.
    pub fn finish(mut self) -> io::Result<()> {
        self.flush();
        self.failed.filter(|error| error.kind() != io::ErrorKind::BrokenPipe).map_or(Ok(()), Err)
    }

    fn write(
        &mut self,
        write: impl FnOnce(&mut BufWriter<io::StdoutLock<'static>>) -> io::Result<()>,
    ) {
        if self.failed.is_none() {
            self.failed = write(&mut self.stdout).err();
        }
    }
}

pub fn error(error: &anyhow::Error) {
    let wrapped = match error.downcast_ref() {
        Some(hwpolicy::Error::Mistake(mistake)) => Some(mistake),
        _ => None,
    };
    match wrapped.or_else(|| error.downcast_ref()) {
        Some(found) => mistake(found),
        None => remark(BAD, "error", &format!("{error:#}")),
    }
}

pub fn mistake(mistake: &Mistake) {
    remark(BAD, "error", &mistake.to_string());
    if let Some((line, span)) = mistake.excerpt().filter(|(line, _)| !line.trim().is_empty()) {
        let (line, carets) = caret::underline(line, span);
        writeln!(
            anstream::stderr(),
            "  {FAINT}|{FAINT:#} {line}\n  {FAINT}|{FAINT:#} {BAD}{carets}{BAD:#}"
        )
        .ok();
    }
}

pub fn warning(message: &str) {
    remark(WARN, "warning", message);
}

pub fn note(message: &str) {
    remark(FAINT, "note", message);
}

/// A list of devices that a broken driver cut short must not look whole.
pub fn faults(faults: &[Fault]) {
    for fault in faults {
        warning(&fault.to_string());
    }
}

pub fn log(line: &LogLine) {
    let show = if line.is_warning { warning } else { note };
    show(&format!("policy `{}`: {}", line.policy, line.message));
}

fn remark(style: Style, label: &str, message: &str) {
    // With standard error gone there is nobody left to tell.
    writeln!(anstream::stderr(), "{style}{label}:{style:#} {}", printable(message)).ok();
}

/// Makes its folder too.
pub fn write_file(path: &std::path::Path, text: &str) -> anyhow::Result<()> {
    let made = path
        .parent()
        .map_or(Ok(()), std::fs::create_dir_all)
        .and_then(|()| std::fs::write(path, text));
    made.map_err(|error| anyhow::anyhow!("cannot write {}: {error}", path.display()))
}
