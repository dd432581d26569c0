//! A fleet: its runners, with the tests and selections from lists or from an audit.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use super::audit::{Audit, Observed};
use super::file::{Layout, Selection};
use super::list::{self, ListedTest};
use crate::error::Mistake;
use crate::text::printable;

/// A fleet file, with the test lists or the audit that it names.
#[derive(Debug)]
pub struct Fleet {
    pub(super) layout: Layout,
    /// The file that `tests` came from.
    pub(super) list_path: PathBuf,
    pub(super) tests: Vec<ListedTest>,
    /// What an audit saw of them. With none, the policies judge their requirements.
    pub(super) observed: Option<Observed>,
    /// For each test, the runners of the jobs that select it. It is empty if there are no jobs.
    selected_on: Vec<Vec<usize>>,
    warnings: Vec<String>,
}

/// The ids of the tests that one job runs on its runner.
struct Selected {
    job: String,
    /// The runner's position.
    runner: usize,
    ids: Vec<String>,
}

impl Fleet {
    /// Reads a fleet file and the files that it names. A path that ends in `.json` is a saved audit,
    /// which has runners and jobs of its own. No command is run.
    ///
    /// # Errors
    /// If one of the files cannot be read or holds a mistake, which names the file and line.
    pub fn read(path: &Path) -> Result<Self, Mistake> {
        if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json")) {
            return Self::of_audit(&Audit::read(path)?)
                .map_err(|mistake| mistake.at(path.display()));
        }
        let layout = Layout::read(path)?;
        match (layout.tests.clone(), layout.audit.clone()) {
            (Some(list), None) => Self::listed(layout, list),
            (None, Some(saved)) => Self::audited(layout, &Audit::read(&saved)?, saved),
            _ => {
                let cause = "give either `tests`, a list of every test, or `audit`, a saved audit";
                Err(Mistake::new(cause).at(path.display()))
            }
        }
    }

    /// The runners, tests and jobs of an audit.
    ///
    /// # Errors
    /// If the audit was read from a file whose parts do not fit together.
    pub fn of_audit(audit: &Audit) -> Result<Self, Mistake> {
        let fleet = Self::audited(audit.layout()?, audit, "the audit".into())?;
        let mut selections = Vec::new();
        for job in &audit.jobs {
            let runner = fleet.layout.runner(&job.runner)?;
            selections.push(Selected { job: job.name.clone(), runner, ids: job.tests.clone() });
        }
        Ok(fleet.with_selections(&selections))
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

    fn listed(layout: Layout, list_path: PathBuf) -> Result<Self, Mistake> {
        let tests = list::read_tests(&list_path)?;
        Self::new(layout, list_path, tests, None).with_jobs(None)
    }

    fn audited(layout: Layout, audit: &Audit, path: PathBuf) -> Result<Self, Mistake> {
        let (tests, observed) = Observed::of(audit, &layout.runners)?;
        Self::new(layout, path, tests, Some(observed)).with_jobs(Some(audit))
    }

    fn new(
        layout: Layout,
        list_path: PathBuf,
        tests: Vec<ListedTest>,
        observed: Option<Observed>,
    ) -> Self {
        Self { layout, list_path, tests, observed, selected_on: Vec::new(), warnings: Vec::new() }
    }

    /// Applies the jobs of the fleet file.
    fn with_jobs(self, audit: Option<&Audit>) -> Result<Self, Mistake> {
        let mut selections = Vec::new();
        for job in &self.layout.jobs {
            let ids = match &job.selection {
                Selection::List(path) => list::read_ids(path)?,
                Selection::Arguments(args) => {
                    let Some(ids) = audit.and_then(|audit| audit.selected_by(&job.name, args))
                    else {
                        let cause = "no audit has applied this job's `args`; run `hwpolicy audit \
                                     --fleet FILE --save SAVED`, and name SAVED as the fleet's `audit`";
                        return Err(Mistake::new(cause).at(&job.place));
                    };
                    ids.to_vec()
                }
            };
            selections.push(Selected { job: job.name.clone(), runner: job.runner, ids });
        }
        Ok(self.with_selections(&selections))
    }

    /// Records the runners on which each test is selected.
    fn with_selections(mut self, selections: &[Selected]) -> Self {
        if selections.is_empty() {
            return self;
        }
        let positions: HashMap<&str, usize> =
            self.tests.iter().map(|test| test.id.as_str()).zip(0..).collect();
        self.selected_on = vec![Vec::new(); self.tests.len()];
        for Selected { job, runner, ids } in selections {
            let mut unlisted = BTreeSet::new();
            for id in ids {
                if let Some(&position) = positions.get(id.as_str())
                    && let Some(runners) = self.selected_on.get_mut(position)
                {
                    runners.push(*runner);
                } else {
                    unlisted.insert(id);
                }
            }
            let warning = match unlisted.first() {
                _ if ids.is_empty() => format!("the job `{job}` selects no test"),
                None => continue,
                Some(first) => format!(
                    "the job `{job}` selects {} tests that {} lacks, such as {first:.200}",
                    unlisted.len(),
                    self.list_path.display(),
                ),
            };
            self.warnings.push(printable(&warning).into_owned());
        }
        self
    }
}
