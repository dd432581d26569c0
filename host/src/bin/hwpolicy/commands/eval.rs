//! `hwpolicy eval`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use hwpolicy::{Answer, Error, Finding, Test, Verdict, device_list, printable};
use itertools::{Either, Itertools};
use serde::Serialize;

use crate::common::TestContext;
use crate::exit::Exit;
use crate::output::{self, BAD, Cell, GOOD, Output, Table, WARN};
use crate::setup::Setup;

const MAX_BATCH_MIB: u64 = 64;

#[derive(clap::Args)]
pub struct Args {
    /// When the test runs, such as 'cc >= 9.0 and count >= 2'
    #[arg(required_unless_present = "batch", conflicts_with = "batch")]
    requirement: Option<String>,
    /// Judge each line of a file, or of standard input with `-`; blank lines and # comments are passed over
    #[arg(long, value_name = "FILE")]
    batch: Option<PathBuf>,
    /// Show each condition beside the value found and its source
    #[arg(long)]
    explain: bool,
    /// Count only the devices from the first visible one on, as pytest and GoogleTest do
    #[arg(long)]
    leading: bool,
    /// Judge as if only the devices with these indices were visible, such as 0,2
    #[arg(long, value_name = "LIST", value_parser = indices)]
    among: Option<Indices>,
    #[command(flatten)]
    context: TestContext,
}

/// clap would read a field of type `Vec` as an option that repeats. Under an alias it is one value.
type Indices = Vec<u32>;

impl Args {
    fn test(&self, requirement: &str) -> Test {
        let mut test = self.context.test(requirement);
        if self.leading {
            test = test.leading();
        }
        if let Some(devices) = &self.among {
            test = test.among(devices.as_slice());
        }
        test
    }
}

/// A list with commas between its numbers. A blank one has none.
fn indices(list: &str) -> Result<Indices, String> {
    let mut indices = Vec::new();
    for item in list.trim().split_terminator(',') {
        match item.trim().parse() {
            Ok(index) => indices.push(index),
            Err(_) => return Err(format!("`{item}` is not a device's index")),
        }
    }
    Ok(indices)
}

#[derive(Serialize)]
struct Row<'a> {
    verdict: &'a str,
    reason: &'a str,
    devices: &'a [u32],
    #[serde(skip_serializing_if = "Option::is_none")]
    line: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    policy: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    findings: Option<&'a [Finding]>,
}

pub fn run(args: &Args, setup: &Setup, out: &mut Output) -> Result<Exit> {
    let printer = Printer {
        explain: args.explain,
        origin: if setup.options.is_live() { "probe" } else { "--machine" },
    };
    let exit = if let Some(path) = &args.batch {
        batch(path, args, setup, &printer, out)?
    } else {
        let test = args.test(args.requirement.as_deref().unwrap_or_default());
        let answer = answers(std::iter::once(test), args, setup)?.next();
        let answer = answer.context("the test got no answer")?;
        // People read the warning in the reason. A program that reads JSON may never show that.
        if let Ok(verdict) = &answer
            && let Some(warning) = verdict.more.get("warning").as_text()
            && out.is_json
        {
            output::warning(warning);
        }
        printer.show(&answer, None, out)
    };
    // An undecided verdict has named the broken devices already.
    if exit == Exit::Success {
        out.flush();
        setup.show_ailments();
    }
    Ok(exit)
}

fn batch(
    path: &Path,
    args: &Args,
    setup: &Setup,
    printer: &Printer,
    out: &mut Output,
) -> Result<Exit> {
    let text = hwpolicy::read_text(path, MAX_BATCH_MIB)?;
    let mut lines = (1..).zip(text.lines()).filter(|(_, line)| is_requirement(line)).peekable();
    if lines.peek().is_none() {
        output::warning(&format!("{} holds no requirement", path.display()));
    }
    let (to_judge, to_show) = lines.tee();
    let tests = to_judge.map(|(_, needs)| args.test(needs));
    let mut exit = Exit::Success;
    for (answer, (number, needs)) in answers(tests, args, setup)?.zip(to_show) {
        let answer = answer.map_err(|mistake| mistake.at(format!("{}:{number}", path.display())));
        // A skip does not change the exit code of a batch, and a mistake outranks undecided.
        exit = match (exit, printer.show(&answer, Some((number, needs)), out)) {
            (Exit::BadInput, _) | (_, Exit::BadInput) => Exit::BadInput,
            (_, Exit::Undecided) => Exit::Undecided,
            _ => exit,
        };
    }
    Ok(exit)
}

fn is_requirement(line: &str) -> bool {
    !line.trim().is_empty() && !line.trim_start().starts_with('#')
}

/// Every test gets a line of output, even if a policy fails before the session can be asked.
fn answers(
    tests: impl Iterator<Item = Test>,
    args: &Args,
    setup: &Setup,
) -> Result<impl Iterator<Item = Answer>, Error> {
    match setup.session_on_machine() {
        Ok(session) => Ok(Either::Left(session.batch(tests, args.explain)?)),
        Err(Error::Failure(failure)) => {
            Ok(Either::Right(tests.map(move |_| Ok(failure.clone().into()))))
        }
        Err(other) => Err(other),
    }
}

struct Printer {
    explain: bool,
    /// What `machine` means as a finding's source.
    origin: &'static str,
}

impl Printer {
    /// `batch_line` is the number and text of the line that was judged, if it is one of a batch.
    fn show(&self, answer: &Answer, batch_line: Option<(usize, &str)>, out: &mut Output) -> Exit {
        let line = batch_line.map(|(number, _)| number);
        let verdict = match answer {
            Ok(verdict) => verdict,
            Err(mistake) if out.is_json => {
                out.json(&Row {
                    verdict: "invalid",
                    reason: &mistake.to_string(),
                    devices: &[],
                    line,
                    policy: None,
                    findings: None,
                });
                return Exit::BadInput;
            }
            Err(mistake) => {
                out.flush();
                output::mistake(mistake);
                return Exit::BadInput;
            }
        };
        let exit = Exit::from(verdict.outcome);
        let Verdict { reason, devices, .. } = verdict;
        let name = verdict.outcome.name();
        if out.is_json {
            let mut row =
                Row { verdict: name, reason, devices, line, policy: None, findings: None };
            if self.explain {
                row.policy = Some(&verdict.policy);
                row.findings = Some(&verdict.findings);
            }
            out.json(&row);
            return exit;
        }
        let on =
            if devices.is_empty() { String::new() } else { format!(" ({})", device_list(devices)) };
        // A plugin's reason is shown after its name. A failure's reason names the policy already.
        let stands_alone = &*verdict.policy == "require" || verdict.failure.is_some();
        let reason =
            if stands_alone { reason.clone() } else { format!("{}: {reason}", verdict.policy) };
        let name = out.paint(output::style(verdict.outcome), name);
        match batch_line {
            Some((_, needs)) => {
                let padding = " ".repeat(10 - verdict.outcome.name().len());
                out.line(format_args!(
                    "{name}{padding}{:.200}: {reason}{on}",
                    printable(needs.trim())
                ));
            }
            None => out.line(format_args!("{name}: {reason}{on}")),
        }
        if self.explain {
            self.show_findings(verdict, out);
        }
        exit
    }

    fn show_findings(&self, verdict: &Verdict, out: &mut Output) {
        let mut table = Table::new(["ON", "CONDITION", "HOLDS", "FOUND", "SOURCE"]);
        for finding in &verdict.findings {
            let holds = match finding.holds {
                Some(true) => Cell::styled(GOOD, "yes"),
                Some(false) => Cell::styled(WARN, "no"),
                None => Cell::styled(BAD, "unknown"),
            };
            let source = match finding.source.as_deref() {
                Some("machine") => format!("{} ({})", finding.policy, self.origin),
                Some(source) => format!("{} ({source})", finding.policy),
                None => finding.policy.clone(),
            };
            table.styled_row(vec![
                Cell::plain(&finding.subject),
                Cell::plain(&finding.condition),
                holds,
                Cell::plain(&finding.found),
                Cell::plain(source),
            ]);
        }
        out.line("");
        if !verdict.findings.is_empty() {
            table.show(out);
            out.line("");
        }
        out.line(format_args!("The policy `{}` had the last word.", verdict.policy));
    }
}
