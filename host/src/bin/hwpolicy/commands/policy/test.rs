//! `hwpolicy policy test`: each case is a command line, and a part of its JSON answer.

use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};

use anyhow::{Context, Result, bail, ensure};
use hwpolicy::{PluginUsage, printable};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::exit::Exit;
use crate::output::{self, BAD, GOOD, Output};
use crate::setup::Setup;

/// A case file may be a stranger's, so it gets no command that writes or runs anything.
const COMMANDS: &[&str] = &["eval", "devices", "name", "archs", "marks", "plan"];
const MAX_FILE_MIB: u64 = 1;

#[derive(clap::Args)]
pub struct Args {
    /// Case files, or folders that hold a cases.toml; each uses the configuration nearest to it, without the site's
    #[arg(default_value = ".")]
    cases: Vec<PathBuf>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct CaseFile {
    #[serde(default)]
    case: Vec<Case>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Case {
    /// The command line, without `hwpolicy`.
    run: toml::Spanned<String>,
    /// Fields that the first line of its JSON must have.
    #[serde(default)]
    expect: serde_json::Map<String, Value>,
    /// A text that its output or its errors must hold.
    mentions: Option<String>,
    exit: Option<i32>,
}

pub fn run(args: &Args, setup: &Setup, out: &mut Output) -> Result<Exit> {
    let (mut passed, mut failed) = (0, 0);
    for path in &args.cases {
        let path = if path.is_dir() { path.join("cases.toml") } else { path.clone() };
        let text = hwpolicy::read_text(&path, MAX_FILE_MIB)?;
        let cases = hwpolicy::parse_toml::<CaseFile>(&path, &text)?.case;
        ensure!(!cases.is_empty(), "{} has no [[case]]", path.display());
        let runner = Runner::new(&path, setup)?;
        let mut most_used = Vec::new();
        for case in cases {
            let line =
                text.bytes().take(case.run.span().start).filter(|&byte| byte == b'\n').count() + 1;
            let place = format!("{}:{line}", path.display());
            let ran = runner.run_case(&case).context(place.clone())?;
            let unmet = case.first_unmet_check(&ran);
            let mismatch =
                unmet.map(|unmet| format!("expected {unmet}; got {:.1000}", ran.text.trim()));
            match mismatch {
                None => passed += 1,
                Some(_) => failed += 1,
            }
            show(case.run.get_ref(), &place, mismatch.as_deref(), &ran.usage, out);
            keep_most(&mut most_used, ran.usage);
        }
        if !out.is_json {
            output::usage(&most_used, out);
        }
    }
    if !out.is_json {
        out.line(format_args!("{passed} passed, {failed} failed"));
    }
    Ok(if failed == 0 { Exit::Success } else { Exit::No })
}

fn show(run: &str, place: &str, mismatch: Option<&str>, usage: &[PluginUsage], out: &mut Output) {
    if out.is_json {
        let passed = mismatch.is_none();
        out.json(&json!({"case": place, "run": run, "passed": passed, "reason": mismatch, "usage": usage}));
    } else if let Some(mismatch) = mismatch {
        let details = format!("{run}: {place}: {mismatch}");
        out.line(format_args!("{}  {}", out.paint(BAD, "FAIL"), printable(&details)));
    } else {
        out.line(format_args!("{}    {}", out.paint(GOOD, "ok"), printable(run)));
    }
}

/// Keeps each plugin's highest figures.
fn keep_most(most_used: &mut Vec<PluginUsage>, usage: Vec<PluginUsage>) {
    for used in usage {
        match most_used.iter_mut().find(|most| most.policy == used.policy) {
            Some(most) => {
                most.fuel = most.fuel.max(used.fuel);
                most.memory_mib = most.memory_mib.max(used.memory_mib);
            }
            None => most_used.push(used),
        }
    }
}

/// Runs the cases of one file, each in a process of its own.
struct Runner {
    /// The case file's folder.
    folder: PathBuf,
    /// Our own `--config` and `--policy`, to pass on.
    options: Vec<PathBuf>,
}

/// What came of a case's command.
struct Ran {
    /// The first line of its output. It is null if that is not JSON.
    answer: Value,
    /// Its output, and then its errors.
    text: String,
    status: ExitStatus,
    usage: Vec<PluginUsage>,
}

/// The last line of a command's output under `--usage`.
#[derive(Deserialize)]
struct UsageRow {
    usage: Vec<PluginUsage>,
}

impl Runner {
    fn new(case_file: &Path, setup: &Setup) -> Result<Self> {
        let folder = std::path::absolute(case_file)?.with_file_name("");
        // A case gives the same result on every computer, whatever its site demands.
        let mut given = setup.options.clone();
        given.site = Some(Vec::new());
        let config = given.load_config_near(&folder)?;
        ensure!(
            !config.plugins().is_empty() || !given.plugins.is_empty(),
            "{} would test no plugin; list one under [[policy]] in hwpolicy.toml, or give --policy",
            case_file.display()
        );
        for plugin in config.plugins() {
            let path = plugin.path();
            ensure!(
                path.exists(),
                "{} is missing; `hwpolicy policy build` makes it",
                path.display()
            );
            // A slow compile shows its progress here. A case would hide that, but reports any error.
            config.limits_to_load(plugin).ok();
        }
        // The paths are made absolute because the cases run in another folder.
        let mut options = Vec::new();
        if let Some(path) = &given.config {
            options.extend(["--config".into(), std::path::absolute(path)?]);
        }
        for path in &given.plugins {
            options.extend(["--policy".into(), std::path::absolute(path)?]);
        }
        Ok(Self { folder, options })
    }

    fn run_case(&self, case: &Case) -> Result<Ran> {
        let words =
            shlex::split(case.run.get_ref()).context("`run` has a quote that is never closed")?;
        let (command, arguments) = match words.as_slice() {
            [command, arguments @ ..] if COMMANDS.contains(&command.as_str()) => {
                (command, arguments)
            }
            _ => bail!("`run` must start with one of {}", COMMANDS.join(", ")),
        };
        ensure!(
            !case.expect.is_empty() || case.mentions.is_some() || case.exit.is_some(),
            "the case checks nothing; add `expect`, `mentions` or `exit`"
        );
        self.run(command, arguments)
    }

    fn run(&self, command: &str, arguments: &[String]) -> Result<Ran> {
        let output = Command::new(std::env::current_exe()?)
            .args([command, "--json", "--usage", "--no-site"])
            .args(&self.options)
            .args(arguments)
            .current_dir(&self.folder)
            .env("HWPOLICY_MACHINE", "cpu")
            .env_remove("HWPOLICY_EXPECT")
            .env_remove("HWPOLICY_CONFIG")
            .env_remove("HWPOLICY_LOG")
            .env_remove("HWPOLICY_PLATFORM")
            .env_remove("HWPOLICY_SET")
            .output()?;
        let stdout = String::from_utf8_lossy(&output.stdout);
        let stderr = String::from_utf8_lossy(&output.stderr);
        let mut lines: Vec<&str> = stdout.lines().collect();
        let usage_row = lines.pop().and_then(|last| serde_json::from_str::<UsageRow>(last).ok());
        Ok(Ran {
            answer: serde_json::from_str(lines.first().unwrap_or(&"")).unwrap_or_default(),
            text: format!("{}\n{stderr}", lines.join("\n")),
            status: output.status,
            usage: usage_row.map(|row| row.usage).unwrap_or_default(),
        })
    }
}

impl Case {
    /// What it expected and did not get.
    fn first_unmet_check(&self, ran: &Ran) -> Option<String> {
        for (key, wanted) in &self.expect {
            if !has_field(&ran.answer, key, wanted) {
                return Some(format!("{key} = {wanted}"));
            }
        }
        if let Some(text) = &self.mentions
            && !ran.text.contains(text)
        {
            return Some(format!("a mention of `{text}`"));
        }
        if let Some(code) = self.exit
            && ran.status.code() != Some(code)
        {
            return Some(format!("exit {code}, not {}", ran.status));
        }
        None
    }
}

fn has_field(object: &Value, key: &str, wanted: &Value) -> bool {
    object.get(key).is_some_and(|got| fits(got, wanted))
}

/// An object may have more keys than are wanted, but a list must have just as many items.
fn fits(got: &Value, wanted: &Value) -> bool {
    match (got, wanted) {
        (_, Value::Object(fields)) => fields.iter().all(|(key, field)| has_field(got, key, field)),
        (Value::Array(got), Value::Array(wanted)) => {
            got.len() == wanted.len()
                && got.iter().zip(wanted).all(|(got, wanted)| fits(got, wanted))
        }
        _ => got == wanted,
    }
}
