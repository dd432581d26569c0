//! `hwpolicy policy test`: each case is a command line, and a part of its JSON answer.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use hwpolicy::{Config, printable};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::exit::Exit;
use crate::output::{BAD, GOOD, Output};
use crate::setup::Setup;

/// A case file may be a stranger's, so it gets no command that writes or runs anything.
const COMMANDS: &[&str] = &["eval", "devices", "name", "archs", "marks", "plan"];

#[derive(clap::Args)]
pub struct Args {
    /// Case files, or folders that hold a cases.toml; each uses the configuration nearest to it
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
    run: toml::Spanned<String>,
    #[serde(default)]
    expect: serde_json::Map<String, Value>,
    mentions: Option<String>,
    exit: Option<i32>,
}

pub fn run(args: &Args, setup: &Setup, out: &mut Output) -> Result<Exit> {
    let (mut passed, mut failed) = (0, 0);
    for path in &args.cases {
        let path = if path.is_dir() { path.join("cases.toml") } else { path.clone() };
        let text = hwpolicy::read_text(&path, 1)?;
        let cases = hwpolicy::parse_toml::<CaseFile>(&path, &text)?.case;
        ensure!(!cases.is_empty(), "{} has no [[case]]", path.display());
        let runner = Runner::new(&path, setup)?;
        for case in cases {
            let line =
                text.bytes().take(case.run.span().start).filter(|&byte| byte == b'\n').count() + 1;
            let place = format!("{}:{line}", path.display());
            let mismatch = runner.mismatch(&case).context(place.clone())?;
            *if mismatch.is_some() { &mut failed } else { &mut passed } += 1;
            let run = case.run.get_ref();
            match mismatch {
                _ if out.is_json => out.json(&json!({"case": place, "run": run, "passed": mismatch.is_none(), "reason": mismatch})),
                None => out.line(format_args!("{}    {}", out.paint(GOOD, "ok"), printable(run))),
                Some(cause) => out.line(format_args!("{}  {}", out.paint(BAD, "FAIL"), printable(&format!("{run}: {place}: {cause}")))),
            }
        }
    }
    if !out.is_json {
        out.line(format_args!("{passed} passed, {failed} failed"));
    }
    Ok(if failed == 0 { Exit::Success } else { Exit::No })
}

struct Runner {
    folder: PathBuf,
    /// `--config` and `--policy`, passed on.
    options: Vec<PathBuf>,
}

impl Runner {
    fn new(cases: &Path, setup: &Setup) -> Result<Self> {
        let folder = std::path::absolute(cases)?.with_file_name("");
        let common = &setup.options;
        let config =
            common.config.as_deref().map_or_else(|| Config::discover(&folder), Config::load)?;
        ensure!(
            !config.plugins().is_empty() || !common.plugins.is_empty(),
            "{} would test no plugin; list one under [[policy]] in hwpolicy.toml, or give --policy",
            cases.display()
        );
        if let Some(missing) = config.plugins().iter().find(|plugin| !plugin.path().exists()) {
            anyhow::bail!(
                "{} is missing; `hwpolicy policy build` makes it",
                missing.path().display()
            );
        }
        let mut options = Vec::new();
        for (option, path) in common
            .config
            .iter()
            .map(|path| ("--config", path))
            .chain(common.plugins.iter().map(|path| ("--policy", path)))
        {
            options.extend([option.into(), std::path::absolute(path)?]);
        }
        Ok(Self { folder, options })
    }

    fn mismatch(&self, case: &Case) -> Result<Option<String>> {
        let words =
            shlex::split(case.run.get_ref()).context("`run` has a quote that is never closed")?;
        let (command, arguments) = words
            .split_first()
            .filter(|(command, _)| COMMANDS.contains(&command.as_str()))
            .with_context(|| format!("`run` must start with one of {}", COMMANDS.join(", ")))?;
        ensure!(
            !case.expect.is_empty() || case.mentions.is_some() || case.exit.is_some(),
            "the case checks nothing; add `expect`, `mentions` or `exit`"
        );
        let ran = Command::new(std::env::current_exe()?)
            .args([command, "--json"])
            .args(&self.options)
            .args(arguments)
            .current_dir(&self.folder)
            .env("HWPOLICY_MACHINE", "cpu")
            .env_remove("HWPOLICY_EXPECT")
            .output()?;
        let [stdout, stderr] =
            [&ran.stdout, &ran.stderr].map(|bytes| String::from_utf8_lossy(bytes));
        let answer: Value =
            serde_json::from_str(stdout.lines().next().unwrap_or_default()).unwrap_or_default();
        let all = format!("{stdout}{stderr}");
        let wrong_field = case
            .expect
            .iter()
            .find(|(key, wanted)| !answer.get(key).is_some_and(|got| holds(got, wanted)));
        let cause = if let Some((key, wanted)) = wrong_field {
            format!("expected {key} = {wanted}")
        } else if let Some(text) = case.mentions.as_ref().filter(|text| !all.contains(*text)) {
            format!("expected a mention of `{text}`")
        } else if let Some(code) = case.exit.filter(|&code| ran.status.code() != Some(code)) {
            format!("expected exit {code}, not {}", ran.status)
        } else {
            return Ok(None);
        };
        Ok(Some(format!("{cause}; got {:.1000}", all.trim())))
    }
}

/// Objects may have more keys than are wanted, and lists must be as long.
fn holds(got: &Value, wanted: &Value) -> bool {
    match (got, wanted) {
        (_, Value::Object(wanted)) => {
            wanted.iter().all(|(key, wanted)| got.get(key).is_some_and(|got| holds(got, wanted)))
        }
        (Value::Array(got), Value::Array(wanted)) => {
            got.len() == wanted.len()
                && got.iter().zip(wanted).all(|(got, wanted)| holds(got, wanted))
        }
        _ => got == wanted,
    }
}
