//! A fleet's TOML file.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Map, Value};
use toml::Spanned;

use super::list::is_amount;
use crate::engine::Engine;
use crate::engine::config::{Section, TomlFile, machine_facts};
use crate::engine::judge::Judge;
use crate::error::{Error, Mistake};
use crate::input;
use crate::machine::Machine;
use crate::text::line_of;

const MAX_FILE_MIB: u64 = 1;
const MAX_RUNNERS: usize = 1024;

/// The tests, the runners, and what today's CI selects. Paths are relative to this file.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct FleetFile {
    /// The list of every test. Give this or `audit`.
    tests: Option<PathBuf>,
    /// A file that `hwpolicy audit --save` wrote.
    audit: Option<PathBuf>,
    #[serde(default)]
    #[schemars(!default, with = "Vec<Runner>", length(min = 1, max = MAX_RUNNERS))]
    runner: Vec<Spanned<Runner>>,
    #[serde(default)]
    #[schemars(with = "Vec<CiJob>")]
    job: Vec<Spanned<CiJob>>,
    #[serde(default)]
    template: Template,
}

/// One kind of machine that CI has.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "runner")]
pub(super) struct Runner {
    pub name: String,
    /// A short form such as `4xL4`, or a snapshot's path.
    pub machine: String,
    /// For an hour. A runner with none is chosen last.
    #[schemars(range(min = 0))]
    pub cost: Option<f64>,
    /// Facts such as `sw.cuda`.
    #[serde(default, rename = "set")]
    #[schemars(with = "Option<Map<String, Value>>", !default)]
    _set: IgnoredAny,
    /// That table, read as a configuration's is. Through serde, 12.10 would become 12.1.
    #[serde(skip)]
    pub facts: Section,
    /// Its devices' name in Kubernetes, where that is not the platform's usual one.
    pub resource: Option<String>,
    /// How many CPUs each of its jobs asks Slurm or Kubernetes for.
    pub cpus: Option<NonZeroU32>,
    /// Its machine, if it comes from an audit that has no fleet file.
    #[serde(skip)]
    pub snapshot: Option<Machine>,
    /// The file and line of its entry.
    #[serde(skip)]
    pub place: String,
}

impl Runner {
    pub fn new(name: &str, machine: &str, place: &str) -> Self {
        Self { name: name.into(), machine: machine.into(), place: place.into(), ..Self::default() }
    }

    /// Its facts, with keys as `--set` takes them.
    pub fn fact_texts(&self) -> BTreeMap<String, String> {
        let mut texts = BTreeMap::new();
        for (key, value) in self.facts.pairs() {
            texts.insert(key.strip_prefix("set.").unwrap_or(&key).to_owned(), value.to_string());
        }
        texts
    }
}

/// A job that CI runs today.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "job")]
struct CiJob {
    name: String,
    /// The name of the runner that it runs on.
    runner: String,
    /// The list of the tests that it selects. Give this or `args`.
    tests: Option<PathBuf>,
    /// Its arguments to pytest, which an audit applies.
    args: Option<Arguments>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "`args` is a command line, or a list of texts")]
#[schemars(inline)]
enum Arguments {
    /// Quoted as for a shell.
    Line(String),
    Words(Vec<String>),
}

/// A job, with its runner and files found.
#[derive(Debug)]
pub(super) struct KnownJob {
    pub name: String,
    /// The runner's position.
    pub runner: usize,
    pub selection: Selection,
    /// The file and line of its entry.
    pub place: String,
}

#[derive(Debug)]
pub(super) enum Selection {
    List(PathBuf),
    Arguments(Vec<String>),
}

/// What each planned job does.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "template")]
pub(super) struct Template {
    /// The container image.
    pub image: Option<String>,
    /// Shell commands that run first.
    pub setup: Vec<String>,
    /// The shell command that runs the tests in `HWPOLICY_TESTS`.
    pub command: Option<String>,
    /// The shell that runs them in Kubernetes and Slurm. Default: `bash`.
    pub shell: Option<String>,
    /// Added to each Buildkite step.
    pub buildkite: Map<String, Value>,
    /// Added to each pod's spec.
    pub kubernetes: Map<String, Value>,
    /// Added to the container in that pod that runs the tests.
    pub container: Map<String, Value>,
    /// Added to each batch script's options.
    pub slurm: Vec<String>,
}

/// What a fleet file says, before any file that it names is read.
#[derive(Debug, Default)]
pub(super) struct Layout {
    /// Where the file is, and so where its paths start.
    pub folder: PathBuf,
    pub tests: Option<PathBuf>,
    pub audit: Option<PathBuf>,
    pub runners: Vec<Runner>,
    pub jobs: Vec<KnownJob>,
    pub template: Template,
}

impl Layout {
    pub fn read(path: &Path) -> Result<Self, Mistake> {
        let text = input::read_text(path, MAX_FILE_MIB)?;
        let file: FleetFile = input::parse_toml(path, &text)?;
        let place = |offset| format!("{}:{}", path.display(), line_of(&text, offset));
        if file.runner.is_empty() {
            return Err(wrong_runner_count().at(path.display()));
        }

        let folder = path.with_file_name("");
        let mut layout = Self {
            tests: file.tests.map(|tests| folder.join(tests)),
            audit: file.audit.map(|audit| folder.join(audit)),
            folder,
            template: file.template,
            ..Self::default()
        };
        for (entry, facts) in file.runner.into_iter().zip(runners_facts(path, &text)?) {
            layout.add(Runner { place: place(entry.span().start), facts, ..entry.into_inner() })?;
        }
        for entry in file.job {
            let place = place(entry.span().start);
            let job = layout.find_job(entry.into_inner(), &place);
            layout.jobs.push(job.map_err(|mistake| mistake.at(&place))?);
        }
        Ok(layout)
    }

    pub fn add(&mut self, runner: Runner) -> Result<(), Mistake> {
        check_runner(&runner, &self.runners).map_err(|mistake| mistake.at(&runner.place))?;
        self.runners.push(runner);
        Ok(())
    }

    /// The position of the runner with this name.
    pub fn runner(&self, name: &str) -> Result<usize, Mistake> {
        if let Some(position) = self.runners.iter().position(|runner| runner.name == name) {
            return Ok(position);
        }
        let names = self.runners.iter().map(|runner| &runner.name).join(", ");
        Err(Mistake::new(format!("there is no runner `{name}`; the choices are {names:.500}")))
    }

    /// The judge of a runner's machine, with its facts.
    pub fn judge_of(&self, runner: &Runner, shared: &Engine) -> Result<Judge, Error> {
        let engine = shared.with_supplied(shared.config().supplied.clone().with(&runner.facts));
        let machine = match &runner.snapshot {
            Some(snapshot) => Ok(snapshot.clone()),
            None => engine.machine_in(&self.folder, &runner.machine),
        };
        machine
            .and_then(|machine| engine.judge_other(machine))
            .map_err(|error| error.at(&runner.place))
    }

    fn find_job(&self, job: CiJob, place: &str) -> Result<KnownJob, Mistake> {
        let selection = match (job.tests, job.args) {
            (Some(list), None) => Selection::List(self.folder.join(list)),
            (None, Some(Arguments::Words(words))) => Selection::Arguments(words),
            (None, Some(Arguments::Line(line))) => match shlex::split(&line) {
                Some(words) => Selection::Arguments(words),
                None => return Err(Mistake::new("a quote in `args` is never closed")),
            },
            _ => return Err(Mistake::new("a job has either `tests` or `args`")),
        };
        let runner = self.runner(&job.runner)?;
        Ok(KnownJob { name: job.name, runner, selection, place: place.into() })
    }
}

/// Each runner's `set` table.
fn runners_facts(path: &Path, text: &str) -> Result<Vec<Section>, Mistake> {
    let (file, whole) = TomlFile::parse(path, text)?;
    let mut by_runner = Vec::new();
    if let Some(runners) = whole.get("runner") {
        for runner in file.list(runners, "[[runner]]")? {
            by_runner.push(match file.table(runner)?.get("set") {
                Some(table) => machine_facts(&file, table)?,
                None => Section::default(),
            });
        }
    }
    Ok(by_runner)
}

fn wrong_runner_count() -> Mistake {
    Mistake::new(format!("a fleet has 1 to {MAX_RUNNERS} [[runner]] entries"))
}

fn check_runner(runner: &Runner, earlier: &[Runner]) -> Result<(), Mistake> {
    if earlier.len() == MAX_RUNNERS {
        return Err(wrong_runner_count());
    }
    if runner.name.is_empty() || earlier.iter().any(|other| other.name == runner.name) {
        return Err(Mistake::new(format!("the runner `{}` needs a name of its own", runner.name)));
    }
    if !is_amount(runner.cost) {
        return Err(Mistake::new("`cost` must be a number from 0 up"));
    }
    Ok(())
}
