//! `hwpolicy eval`.

use std::path::{Path, PathBuf};

use anstyle::Style;
use anyhow::Result;
use hwpolicy::{Error, Finding, Judge, Mistake, Outcome, Test, Verdict, device_list, printable};
use serde::Serialize;

use crate::Exit;
use crate::output::{self, BAD, GOOD, Output, Table, WARN};
use crate::setup::Setup;

const MAX_BATCH_MIB: u64 = 64;
/// Lines judged and written at a time, so that answers stay in the same few pages of memory.
const BATCH_STEP: usize = 512;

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
    /// The test's id, for plugins
    #[arg(long)]
    id: Option<String>,
    /// A label of the test, for plugins
    #[arg(long)]
    label: Vec<String>,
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

/// A broken policy does not end the command: it leaves each test undecided.
struct Evaluator<'a> {
    args: &'a Args,
    judge: Result<Judge, Verdict>,
    /// What `machine` means as a finding's source.
    origin: &'a str,
}

pub fn run(args: &Args, setup: &Setup<'_>, out: &mut Output) -> Result<Exit> {
    let judge = match setup.judge() {
        Ok(judge) => Ok(judge),
        Err(error) => match error.downcast_ref() {
            Some(Error::Failure(failure)) => Err(failure.clone().into()),
            _ => return Err(error),
        },
    };
    let mut evaluator = Evaluator {
        args,
        judge,
        origin: if setup.stand_in().is_some() { "--machine" } else { "probe" },
    };
    match &args.batch {
        Some(path) => evaluator.batch(path, out),
        None => {
            let needs = args.requirement.as_deref().unwrap_or_default();
            Ok(evaluator
                .answers(&[needs])
                .iter()
                .map(|answer| evaluator.show(answer, None, out))
                .fold(Exit::Success, Exit::max))
        }
    }
}

impl Evaluator<'_> {
    fn batch(&mut self, path: &Path, out: &mut Output) -> Result<Exit> {
        let text = hwpolicy::read_text(path, MAX_BATCH_MIB)?;
        let is_requirement =
            |line: &str| !line.trim().is_empty() && !line.trim_start().starts_with('#');
        let mut lines = (1..).zip(text.lines()).filter(|(_, line)| is_requirement(line)).peekable();
        if lines.peek().is_none() {
            output::warning(&format!("{} holds no requirement", path.display()));
        }
        let mut exit = Exit::Success;
        while lines.peek().is_some() {
            let (numbers, needs): (Vec<usize>, Vec<_>) = lines.by_ref().take(BATCH_STEP).unzip();
            let answers = self.answers(&needs);
            // A policy that loops would cost its whole fuel again at each step.
            let last = answers.last().and_then(|answer| answer.as_ref().ok());
            if let Some(stuck) = last.filter(|verdict| {
                verdict.failure.as_ref().is_some_and(|failure| failure.is_out_of_fuel())
            }) {
                self.judge = Err(stuck.clone());
            }
            for ((number, needs), answer) in numbers.into_iter().zip(&needs).zip(answers) {
                let answer =
                    answer.map_err(|mistake| mistake.at(format!("{}:{number}", path.display())));
                exit = match (exit, self.show(&answer, Some((number, needs)), out)) {
                    (Exit::BadInput, _) | (_, Exit::BadInput) => Exit::BadInput,
                    (_, Exit::Undecided) => Exit::Undecided,
                    _ => exit,
                };
            }
        }
        Ok(exit)
    }

    fn answers(&self, needs: &[&str]) -> Vec<Result<Verdict, Mistake>> {
        let tests = needs.iter().map(|&needs| {
            let test = self.args.id.iter().fold(Test::new(needs), Test::id);
            self.args.label.iter().fold(test, Test::label)
        });
        match &self.judge {
            Ok(judge) if self.args.explain => judge.explain_all(tests),
            Ok(judge) => judge.eval_all(tests),
            Err(undecided) => tests.map(|_| Ok(undecided.clone())).collect(),
        }
    }

    fn show(
        &self,
        answer: &Result<Verdict, Mistake>,
        batch_line: Option<(usize, &str)>,
        out: &mut Output,
    ) -> Exit {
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
        let exit = match verdict.outcome {
            Outcome::Run => Exit::Success,
            Outcome::Skip => Exit::Skip,
            Outcome::Undecided => Exit::Undecided,
        };
        let Verdict { reason, devices, .. } = verdict;
        let name = verdict.outcome.name();
        if out.is_json {
            let (policy, findings) =
                self.args.explain.then_some((&*verdict.policy, &*verdict.findings)).unzip();
            out.json(&Row { verdict: name, reason, devices, line, policy, findings });
            return exit;
        }
        let on =
            if devices.is_empty() { String::new() } else { format!(" ({})", device_list(devices)) };
        // The standard policy's reasons need no signature, and a failure's has one.
        let is_signed = &*verdict.policy == "require" || verdict.failure.is_some();
        let reason =
            if is_signed { reason.clone() } else { format!("{}: {reason}", verdict.policy) };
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
        if self.args.explain {
            self.explain(verdict, out);
        }
        exit
    }

    fn explain(&self, verdict: &Verdict, out: &mut Output) {
        let mut table = Table::new(["ON", "CONDITION", "HOLDS", "FOUND", "SOURCE"]);
        for finding in &verdict.findings {
            let holds = match finding.holds {
                Some(true) => (GOOD, "yes"),
                Some(false) => (WARN, "no"),
                None => (BAD, "unknown"),
            };
            let source = match finding.source.as_deref() {
                Some("machine") => format!("{} ({})", finding.policy, self.origin),
                Some(source) => format!("{} ({source})", finding.policy),
                None => finding.policy.clone(),
            };
            let [on, condition, found, source] =
                [&finding.subject, &finding.condition, &finding.found, &source]
                    .map(|cell| (Style::new(), cell.as_str()));
            table.styled_row([on, condition, holds, found, source]);
        }
        out.line("");
        if !verdict.findings.is_empty() {
            table.show(out);
            out.line("");
        }
        out.line(format_args!("The policy `{}` had the last word.", verdict.policy));
    }
}
