//! A fleet's TOML file.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use itertools::Itertools;
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Map, Value};
use toml::Spanned;

use super::list::{self, ListedTest, is_amount};
use crate::engine::config::{Section, TomlFile, machine_facts};
use crate::error::Mistake;
use crate::input;
use crate::text::{line_of, printable};

const MAX_FILE_MIB: u64 = 1;
const MAX_RUNNERS: usize = 1024;

/// The tests, the runners, and what today's CI selects. Paths are relative to this file.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct FleetFile {
    /// The list of every test.
    tests: PathBuf,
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
#[derive(Debug, Deserialize, JsonSchema)]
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
    /// The file and line of its entry.
    #[serde(skip)]
    pub place: String,
}

/// A job that CI runs today.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "job")]
struct CiJob {
    name: String,
    /// The name of the runner that it runs on.
    runner: String,
    /// The list of the tests that it selects.
    tests: PathBuf,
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
    /// Added to each Buildkite step.
    pub buildkite: Map<String, Value>,
    /// Added to each pod's spec.
    pub kubernetes: Map<String, Value>,
    /// Added to each batch script's options.
    pub slurm: Vec<String>,
}

/// A fleet file, with the test lists that it names.
#[derive(Debug)]
pub struct Fleet {
    /// Where the file is, and so where its paths start.
    pub(super) folder: PathBuf,
    /// The file that `tests` came from.
    pub(super) list_path: PathBuf,
    pub(super) tests: Vec<ListedTest>,
    pub(super) runners: Vec<Runner>,
    /// For each test, the runners of the jobs that select it. It is empty if there are no jobs.
    selected_on: Vec<Vec<usize>>,
    pub(super) template: Template,
    warnings: Vec<String>,
}

impl Fleet {
    /// Reads a fleet file and its test lists.
    ///
    /// # Errors
    /// If one of the files cannot be read or holds a mistake, which names the file and line.
    pub fn read(path: &Path) -> Result<Self, Mistake> {
        let text = input::read_text(path, MAX_FILE_MIB)?;
        let file: FleetFile = input::parse_toml(path, &text)?;
        let place = |offset| format!("{}:{}", path.display(), line_of(&text, offset));

        if !(1..=MAX_RUNNERS).contains(&file.runner.len()) {
            let cause = format!("a fleet has 1 to {MAX_RUNNERS} [[runner]] entries");
            return Err(Mistake::new(cause).at(path.display()));
        }
        let mut runners = Vec::new();
        for (entry, facts) in file.runner.into_iter().zip(runners_facts(path, &text)?) {
            let runner = Runner { place: place(entry.span().start), facts, ..entry.into_inner() };
            check_runner(&runner, &runners).map_err(|mistake| mistake.at(&runner.place))?;
            runners.push(runner);
        }

        let folder = path.with_file_name("");
        let list_path = folder.join(&file.tests);
        let mut fleet = Self {
            tests: list::read_tests(&list_path)?,
            folder,
            list_path,
            runners,
            selected_on: Vec::new(),
            template: file.template,
            warnings: Vec::new(),
        };
        if !file.job.is_empty() {
            fleet.read_jobs(&file.job, place)?;
        }
        Ok(fleet)
    }

    /// What looks wrong in the files but changes no answer, such as a job that selects unlisted
    /// tests. Safe to print.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// The positions of the runners whose jobs select the test at this position. `None` if the
    /// fleet has no jobs.
    pub(super) fn selected_on(&self, test: usize) -> Option<&[usize]> {
        self.selected_on.get(test).map(Vec::as_slice)
    }

    /// The position of the runner with this name.
    pub(super) fn runner(&self, name: &str) -> Result<usize, Mistake> {
        if let Some(position) = self.runners.iter().position(|runner| runner.name == name) {
            return Ok(position);
        }
        let names = self.runners.iter().map(|runner| &runner.name).join(", ");
        Err(Mistake::new(format!("there is no runner `{name}`; the choices are {names:.500}")))
    }

    /// `place` gives the file and line of a byte offset.
    fn read_jobs(
        &mut self,
        jobs: &[Spanned<CiJob>],
        place: impl Fn(usize) -> String,
    ) -> Result<(), Mistake> {
        let positions: HashMap<&str, usize> =
            self.tests.iter().map(|test| test.id.as_str()).zip(0..).collect();
        self.selected_on = vec![Vec::new(); self.tests.len()];
        for entry in jobs {
            let job = entry.get_ref();
            let runner = self
                .runner(&job.runner)
                .map_err(|mistake| mistake.at(place(entry.span().start)))?;
            let mut unlisted = BTreeSet::new();
            for id in list::read_ids(&self.folder.join(&job.tests))? {
                if let Some(&position) = positions.get(id.as_str())
                    && let Some(runners) = self.selected_on.get_mut(position)
                {
                    runners.push(runner);
                } else {
                    unlisted.insert(id);
                }
            }
            if let Some(first) = unlisted.first() {
                let warning = format!(
                    "the job `{}` selects {} tests that {} lacks, such as {first:.200}",
                    job.name,
                    unlisted.len(),
                    self.list_path.display(),
                );
                self.warnings.push(printable(&warning).into_owned());
            }
        }
        Ok(())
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

fn check_runner(runner: &Runner, earlier: &[Runner]) -> Result<(), Mistake> {
    if runner.name.is_empty() || earlier.iter().any(|other| other.name == runner.name) {
        return Err(Mistake::new(format!("the runner `{}` needs a name of its own", runner.name)));
    }
    if !is_amount(runner.cost) {
        return Err(Mistake::new("`cost` must be a number from 0 up"));
    }
    Ok(())
}
