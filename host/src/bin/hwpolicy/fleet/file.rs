//! A fleet's TOML file, and its test lists.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use hwpolicy::Mistake;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use toml::Spanned;

use crate::output;

const MAX_LIST_MIB: u64 = 512;
const MAX_RUNNERS: usize = 1024;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct FleetFile {
    tests: PathBuf,
    #[serde(default)]
    runner: Vec<Spanned<Runner>>,
    #[serde(default)]
    job: Vec<Spanned<JobEntry>>,
    #[serde(default)]
    template: Template,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Runner {
    pub name: String,
    pub machine: String,
    /// For an hour. A runner with none is chosen last.
    pub cost: Option<f64>,
    /// Facts such as `sw.cuda`.
    #[serde(default)]
    pub set: BTreeMap<String, String>,
    /// Its devices' name in Kubernetes, where that is not the platform's usual one.
    pub resource: Option<String>,
    #[serde(skip)]
    pub place: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct JobEntry {
    name: String,
    runner: String,
    tests: PathBuf,
}

/// What the project's jobs do. The last three are added to each job as they are.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Template {
    pub image: Option<String>,
    pub setup: Vec<String>,
    pub command: Option<String>,
    pub buildkite: Map<String, Value>,
    pub kubernetes: Map<String, Value>,
    pub slurm: Vec<String>,
}

#[derive(Deserialize, Serialize)]
pub struct Test {
    pub id: String,
    pub needs: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seconds: Option<f64>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub labels: Vec<String>,
    /// Whether it uses devices from the first visible one on, whichever qualify.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub leading: bool,
    #[serde(skip)]
    pub line: usize,
}

pub struct Fleet {
    pub folder: PathBuf,
    pub list: PathBuf,
    pub tests: Vec<Test>,
    pub runners: Vec<Runner>,
    /// For each test, the runners of the jobs that select it. `None` if there are no jobs.
    pub selected: Option<Vec<Vec<usize>>>,
    pub template: Template,
}

impl Fleet {
    pub fn read(path: &Path) -> Result<Self> {
        let text = hwpolicy::read_text(path, 1)?;
        let file: FleetFile = hwpolicy::parse_toml(path, &text)?;
        let place = |start| {
            format!(
                "{}:{}",
                path.display(),
                text.bytes().take(start).filter(|&byte| byte == b'\n').count() + 1
            )
        };
        if !(1..=MAX_RUNNERS).contains(&file.runner.len()) {
            bail!("{}: a fleet has 1 to {MAX_RUNNERS} [[runner]] entries", path.display());
        }
        let mut runners: Vec<Runner> = Vec::new();
        for entry in file.runner {
            let runner = Runner { place: place(entry.span().start), ..entry.into_inner() };
            if runner.name.is_empty() || runners.iter().any(|other| other.name == runner.name) {
                bail!("{}: the runner `{}` needs a name of its own", runner.place, runner.name);
            } else if !is_amount(runner.cost) {
                bail!("{}: `cost` must be a number from 0 up", runner.place);
            }
            runners.push(runner);
        }
        let folder = path.with_file_name("");
        let list = folder.join(&file.tests);
        let mut fleet = Self {
            tests: tests(&list)?,
            folder,
            list,
            runners,
            selected: None,
            template: file.template,
        };
        if !file.job.is_empty() {
            let positions: HashMap<_, _> =
                fleet.tests.iter().enumerate().map(|(at, test)| (test.id.as_str(), at)).collect();
            let mut selected = vec![Vec::new(); fleet.tests.len()];
            for job in &file.job {
                let runner = fleet
                    .runner(&job.get_ref().runner)
                    .map_err(|mistake| mistake.at(place(job.span().start)))?;
                select(job.get_ref(), &fleet, &positions, |test| {
                    selected.get_mut(test).into_iter().for_each(|own: &mut Vec<_>| own.push(runner))
                })?;
            }
            fleet.selected = Some(selected);
        }
        Ok(fleet)
    }

    pub fn runner(&self, name: &str) -> Result<usize, Mistake> {
        self.runners.iter().position(|runner| runner.name == name).ok_or_else(|| {
            let names: Vec<_> = self.runners.iter().map(|runner| runner.name.as_str()).collect();
            Mistake::new(format!(
                "there is no runner `{name}`; the choices are {:.500}",
                names.join(", ")
            ))
        })
    }
}

fn select(
    job: &JobEntry,
    fleet: &Fleet,
    positions: &HashMap<&str, usize>,
    mut each: impl FnMut(usize),
) -> Result<()> {
    #[derive(Deserialize)]
    struct Selected {
        id: String,
    }
    let mut strangers = HashSet::new();
    for (_, Selected { id }) in lines(&fleet.folder.join(&job.tests))? {
        match positions.get(id.as_str()) {
            Some(&test) => each(test),
            None => drop(strangers.insert(id)),
        }
    }
    if let Some(first) = strangers.iter().min() {
        let (job, list) = (&job.name, fleet.list.display());
        output::warning(&format!(
            "the job `{job}` selects {} tests that {list} lacks, such as {first:.200}",
            strangers.len()
        ));
    }
    Ok(())
}

fn tests(path: &Path) -> Result<Vec<Test>> {
    let mut all: Vec<(usize, Test)> = lines(path)?;
    if all.is_empty() {
        bail!(
            "{} lists no test; `pytest --collect-only --hw-manifest FILE` writes a list",
            path.display()
        );
    }
    let mut firsts = HashMap::with_capacity(all.len());
    let mut is_first = Vec::with_capacity(all.len());
    for (line, test) in &all {
        if !is_amount(test.seconds) {
            bail!("{}:{line}: `seconds` must be a number from 0 up", path.display());
        }
        is_first.push(match firsts.entry(test.id.as_str()) {
            Entry::Vacant(slot) => slot.insert((line, &test.needs)).0 == line,
            Entry::Occupied(first) if *first.get().1 == test.needs => false,
            Entry::Occupied(first) => bail!(
                "{}:{line}: this id has other needs on line {}",
                path.display(),
                first.get().0
            ),
        });
    }
    let mut is_first = is_first.into_iter();
    all.retain(|_| is_first.next() == Some(true));
    Ok(all.into_iter().map(|(line, test)| Test { line, ..test }).collect())
}

fn lines<T: serde::de::DeserializeOwned>(path: &Path) -> Result<Vec<(usize, T)>, Mistake> {
    let text = hwpolicy::read_text(path, MAX_LIST_MIB)?;
    let parse = |(number, line): (usize, &str)| {
        serde_json::from_str(line).map(|row| (number, row)).map_err(|error| {
            let cause = error.to_string().replace(" at line 1 ", " at ");
            Mistake::new(format!(r#"expected one {{"id": …, "needs": …}} a line: {cause}"#))
                .at(format!("{}:{number}", path.display()))
        })
    };
    (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty()).map(parse).collect()
}

fn is_amount(number: Option<f64>) -> bool {
    number.is_none_or(|number| number.is_finite() && number >= 0.0)
}
