//! Follows a page as its reader would, and compares what happens with what the page says.

use std::fs;
use std::path::Path;

use crate::support::{Ran, Scratch};

/// Runs a script in a scratch folder.
type Shell = fn(&Scratch, &str) -> Ran;

pub struct Reader {
    scratch: Scratch,
    shell: Shell,
    starts_each_section_afresh: bool,
    /// A `console` block that holds this text is not run.
    left_out: Option<&'static str>,
}

impl Reader {
    /// Works in an empty folder for each `## ` section.
    pub fn of_reference() -> Self {
        Self { starts_each_section_afresh: true, ..Self::of_guide(Scratch::new()) }
    }

    /// Works in this folder from top to bottom.
    pub fn of_guide(scratch: Scratch) -> Self {
        Self {
            scratch: with_private_leases(scratch),
            shell: Scratch::shell,
            starts_each_section_afresh: false,
            left_out: None,
        }
    }

    pub fn with_shell(self, shell: Shell) -> Self {
        Self { shell, ..self }
    }

    pub fn leaving_out(self, text: &'static str) -> Self {
        Self { left_out: Some(text), ..self }
    }

    /// Fails if the page shows output that its commands do not print. With `BLESS`, mends it.
    pub fn check(self, path: &Path) {
        let page = fs::read_to_string(path).unwrap();
        let real = self.with_real_output(&page);
        if real == page {
            return;
        }
        let differs = page.lines().zip(real.lines()).find(|(said, is)| said != is);
        assert!(std::env::var_os("BLESS").is_some(), "{}: {differs:#?}", path.display());
        fs::write(path, real).unwrap();
    }

    fn with_real_output(mut self, page: &str) -> String {
        let mut rewritten = String::new();
        let mut lines = page.split_inclusive('\n');
        while let Some(line) = lines.next() {
            rewritten += line;
            if line.starts_with("## ") && self.starts_each_section_afresh {
                self.scratch = with_private_leases(Scratch::new());
            }
            let Some(fence) = line.trim_end().strip_prefix("```") else { continue };
            let mut block: String = lines.by_ref().take_while(|line| *line != "```\n").collect();
            if let Some((_, file)) = fence.split_once(' ') {
                self.scratch = self.scratch.file(file, &block);
            } else if fence == "console" && !self.left_out.is_some_and(|text| block.contains(text))
            {
                let commands = block.lines().filter_map(|line| line.strip_prefix("$ "));
                let real: String = commands.map(|command| self.transcript(command)).collect();
                if without_measurements(&real) != without_measurements(&block) {
                    block = real;
                }
            }
            rewritten.extend([&block, "```\n"]);
        }
        rewritten
    }

    fn transcript(&self, command: &str) -> String {
        let ran = (self.shell)(&self.scratch, &format!("set -o pipefail; exec 2>&1; {command}"));
        // Only the shell's own set-up can have written this.
        eprint!("{}", ran.stderr);
        let mut transcript = format!("$ {command}\n");
        transcript
            .extend(ran.stdout.split_inclusive('\n').filter(|line| !is_progress(command, line)));
        match ran.code.unwrap() {
            0 => transcript,
            code => format!("{transcript}[exit {code}]\n"),
        }
    }
}

/// Keeps a page's leases from waiting for those of other tests, or of real jobs.
fn with_private_leases(scratch: Scratch) -> Scratch {
    let folder = scratch.path(".locks");
    scratch.env("HWPOLICY_LOCK_DIR", folder)
}

/// Whether this is a note that comes or not, and in any order, as the machine's load has it.
fn is_progress(command: &str, line: &str) -> bool {
    line.starts_with("note: compiling the plugin")
        || (command.contains("hwpolicy audit") && line.starts_with("note: "))
}

/// A transcript's lines, less the figures that differ between runs or compilers. A page shows
/// them as they once were. They are an audit's seconds, pytest's, and a plugin's size and fuel.
fn without_measurements(transcript: &str) -> Vec<String> {
    let is_digit = |c: char| c.is_ascii_digit();
    let mut lines = Vec::new();
    let mut is_in_audit_table = false;
    for line in transcript.lines() {
        if line.starts_with("MACHINE ") && line.ends_with(" SECONDS") {
            is_in_audit_table = true;
        } else if line.is_empty() {
            is_in_audit_table = false;
        }
        if is_in_audit_table {
            lines.push(line.trim_end_matches(is_digit).into());
        } else if let Some(counts) = counts_of_pytest(line) {
            lines.push(counts.into());
        } else if line.ends_with(" KiB).") || line.contains(" fuel in one call") {
            lines.push(line.replace(is_digit, ""));
        } else {
            lines.push(line.into());
        }
    }
    lines
}

/// The `4 skipped` of the last line of `pytest -q`: `4 skipped in 61.50s (0:01:01)`.
fn counts_of_pytest(line: &str) -> Option<&str> {
    let (counts, time) = line.rsplit_once(" in ")?;
    let (seconds, _) = time.split_once('s')?;
    seconds.parse::<f64>().is_ok().then_some(counts)
}
