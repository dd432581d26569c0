//! Standard output for answers, and standard error for all else. Colour appears on a terminal only.

mod caret;
pub mod plan;
mod table;

use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::{fmt, fs};

use anstream::ColorChoice;
use anstyle::{AnsiColor, Style};
use anyhow::Context;
use hwpolicy::{Compiling, Fault, LogLine, Mistake, Outcome, PluginUsage, printable};
use serde::Serialize;

use caret::Underlined;
pub use table::{Cell, Table};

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
    stdout: BufWriter<io::Stdout>,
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
            stdout: BufWriter::with_capacity(64 << 10, io::stdout()),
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

    /// One line of JSON for each row.
    pub fn json_rows(&mut self, rows: &[impl Serialize]) {
        for row in rows {
            self.json(row);
        }
    }

    pub fn paint(&self, style: Style, text: &str) -> String {
        if self.has_colour { format!("{style}{text}{style:#}") } else { text.into() }
    }

    /// Call this before a remark on standard error, so that the two appear in order.
    pub fn flush(&mut self) {
        self.write(Write::flush);
    }

    pub fn is_open(&self) -> bool {
        self.failed.is_none()
    }

    /// Gives the first error in writing. A reader that has left, as `head` does, is no error.
    pub fn finish(mut self) -> io::Result<()> {
        self.flush();
        match self.failed {
            Some(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error),
            _ => Ok(()),
        }
    }

    fn write(&mut self, write: impl FnOnce(&mut BufWriter<io::Stdout>) -> io::Result<()>) {
        if self.failed.is_none() {
            self.failed = write(&mut self.stdout).err();
        }
    }
}

pub fn error(error: &anyhow::Error) {
    if let Some(hwpolicy::Error::Mistake(found)) = error.downcast_ref() {
        mistake(found);
    } else if let Some(found) = error.downcast_ref::<Mistake>() {
        mistake(found);
    } else {
        remark(BAD, "error", &format!("{error:#}"));
    }
}

/// Shows a mistake, and under it the line that holds it.
pub fn mistake(mistake: &Mistake) {
    remark(BAD, "error", &mistake.to_string());
    if let Some((line, span)) = mistake.excerpt()
        && !line.trim().is_empty()
    {
        let Underlined { text, carets } = caret::underline(line, span);
        let margin = format!("  {FAINT}|{FAINT:#}");
        writeln!(anstream::stderr(), "{margin} {text}\n{margin} {BAD}{carets}{BAD:#}").ok();
    }
}

/// An error, and under it the output of the command that caused it.
pub fn error_with_lines(message: &str, lines: &[String]) {
    remark(BAD, "error", message);
    for line in lines {
        writeln!(anstream::stderr(), "  {FAINT}|{FAINT:#} {}", printable(line)).ok();
    }
}

pub fn warning(message: &str) {
    remark(WARN, "warning", message);
}

pub fn note(message: &str) {
    remark(FAINT, "note", message);
}

/// Warns of each broken driver, so that a list of devices that it cut short does not look whole.
pub fn faults(faults: &[Fault]) {
    for fault in faults {
        warning(&fault.to_string());
    }
}

pub fn log(line: &LogLine) {
    let message = match line.policy.as_str() {
        "" => line.message.clone(),
        policy => format!("policy `{policy}`: {}", line.message),
    };
    if line.is_warning { warning(&message) } else { note(&message) }
}

pub fn compiling(progress: Compiling<'_>) {
    let (policy, seconds) = (progress.policy, progress.elapsed.as_secs());
    note(&format!("compiling the plugin `{policy}`, which is done once; {seconds} s so far"));
}

pub fn usage(plugins: &[PluginUsage], out: &mut Output) {
    for PluginUsage { policy, fuel, fuel_limit, memory_mib, memory_limit_mib, .. } in plugins {
        let percent = (fuel * 100).div_ceil(*fuel_limit.max(&1));
        out.line(format_args!(
            "`{policy}` used at most {fuel} fuel in one call ({percent}% of its limit), and {memory_mib} of its {memory_limit_mib} MiB of memory"
        ));
    }
}

fn remark(style: Style, label: &str, message: &str) {
    // With standard error gone there is nobody left to tell.
    writeln!(anstream::stderr(), "{style}{label}:{style:#} {}", printable(message)).ok();
}

/// Writes a file, and first makes its folder.
pub fn write_file(path: &Path, text: &str) -> anyhow::Result<()> {
    let failure = || format!("cannot write {}", path.display());
    if let Some(folder) = path.parent() {
        fs::create_dir_all(folder).with_context(failure)?;
    }
    fs::write(path, text).with_context(failure)
}
