//! Runs the binary in a folder of its own, with a bare environment.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use fastrand::Rng;
use hwpolicy::{Config, Engine, Judge, Machine};
use serde_json::{Value, json};

pub const BINARY: &str = env!("CARGO_BIN_EXE_hwpolicy");

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

pub fn engine() -> Engine {
    Engine::new(Config::default()).unwrap()
}

/// Judges a snapshot, whose `format` may be left out.
pub fn judge(engine: &Engine, mut snapshot: Value) -> Judge {
    snapshot["format"] = json!(1);
    engine.judge(Machine::from_json(&snapshot.to_string()).unwrap()).unwrap()
}

/// The working folder, `HOME`, and the root of `sys` and `dev`.
pub struct Scratch {
    folder: tempfile::TempDir,
    env: BTreeMap<String, OsString>,
}

impl Scratch {
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let own = folder.path().to_owned();
        Self { folder, env: BTreeMap::new() }
            .env("PATH", std::env::var_os("PATH").unwrap_or_default())
            .first_on_path(Path::new(BINARY).parent().unwrap())
            .env("HOME", &own)
            .env("HWPOLICY_PROBE_ROOT", &own)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn env(mut self, variable: &str, value: impl AsRef<OsStr>) -> Self {
        self.env.insert(variable.into(), value.as_ref().into());
        self
    }

    pub fn first_on_path(self, folder: &Path) -> Self {
        let mut folders = vec![folder.to_owned()];
        folders.extend(std::env::split_paths(&self.env["PATH"]));
        self.env("PATH", std::env::join_paths(folders).unwrap())
    }

    pub fn file(self, name: &str, content: impl AsRef<[u8]>) -> Self {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
        self
    }

    pub fn config(self, toml: &str) -> Self {
        self.file("hwpolicy.toml", toml)
    }

    /// Stands this snapshot in for the probe. Its `format` may be left out.
    pub fn machine(self, mut snapshot: Value) -> Self {
        snapshot["format"] = json!(1);
        self.file("machine.json", snapshot.to_string()).env("HWPOLICY_MACHINE", "machine.json")
    }

    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.folder.path()).env_clear().envs(&self.env);
        command
    }

    /// Runs `hwpolicy` with arguments that are quoted as for a shell.
    pub fn run(&self, arguments: &str) -> Ran {
        Ran::of(self.command(BINARY).args(shlex::split(arguments).unwrap()))
    }

    pub fn shell(&self, script: &str) -> Ran {
        Ran::of(self.command("bash").args(["-c", script]))
    }
}

#[derive(Debug)]
pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            code: output.status.code(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{self:#?}");
        self
    }

    /// Asserts that one of the two streams holds this text.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.stdout.contains(text) || self.stderr.contains(text), "no `{text}`: {self:#?}");
        self
    }

    #[track_caller]
    pub fn rows(&self) -> Vec<Value> {
        self.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// All of standard output, as one JSON value.
    #[track_caller]
    pub fn json(&self) -> Value {
        let parsed = serde_json::from_str(&self.stdout);
        assert!(parsed.is_ok(), "not one JSON value: {self:#?}");
        parsed.unwrap()
    }
}

/// One key of each object in a list.
pub fn column(rows: impl Into<Value>, key: &str) -> Value {
    rows.into().as_array().unwrap().iter().map(|row| row[key].clone()).collect()
}

/// A text as editors and Windows save it.
pub fn as_people_save(text: &str) -> [String; 4] {
    [
        text.replace('\n', "\r\n"),
        format!("\u{feff}{text}"),
        text.replace('\n', "\n\n"),
        text.trim_end().into(),
    ]
}

/// A random requirement, nested at most `depth` deep, whose conditions come from `condition`.
pub fn random_requirement(
    rng: &mut Rng,
    depth: u8,
    condition: fn(&mut Rng) -> &'static str,
) -> String {
    let operand = |rng: &mut Rng| random_requirement(rng, depth - 1, condition);
    match rng.u8(..if depth == 0 { 1 } else { 5 }) {
        0 | 1 => condition(rng).into(),
        2 => format!("not ({})", operand(rng)),
        3 => format!("({}) and ({})", operand(rng), operand(rng)),
        _ => format!("({}) or ({})", operand(rng), operand(rng)),
    }
}
