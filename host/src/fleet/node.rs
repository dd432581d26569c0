//! One machine, described to a scheduler.

use itertools::Itertools;

use super::labels::{BUILDKITE_PREFIX, KUBERNETES_PREFIX, Labels, word};
use crate::engine::judge::Judge;
use crate::error::{Error, Mistake};
use crate::sandbox::answers::Outcome;
use crate::sandbox::requests::Test;

const MAX_FEATURE_CHARS: usize = 60;

/// A machine as a scheduler should know it, with the labels that a
/// [`FleetPlan`](super::FleetPlan)'s jobs ask for. docs/schedulers.md says where each text goes.
#[derive(Debug)]
pub struct Node {
    labels: Labels,
    /// Those that the machine meets, in lower case.
    features: Vec<String>,
}

impl Node {
    /// Describes the judge's machine. Each of `features` is a word, such as `fp8` or a define, and
    /// becomes a label if the machine meets it. Devices that a plugin withholds count too, and
    /// broken ones do not.
    ///
    /// # Errors
    /// [`Error::Undecided`] if a driver or every device is broken, or a feature is unknown, and
    /// [`Error::Mistake`] if a feature is not one known word.
    pub fn of(judge: &Judge, features: &[String]) -> Result<Self, Error> {
        let labels = Labels::of(judge)?;
        let mut met = Vec::new();
        for feature in features {
            if word(feature, MAX_FEATURE_CHARS) != *feature {
                let cause = format!("`{feature}` is not one word; give it a name in [define]");
                return Err(Mistake::new(cause).at("--feature").into());
            }
            let verdict = judge.eval_unlogged(Test::new(feature).ignoring_refusals())?;
            match verdict.outcome {
                Outcome::Run => met.push(feature.to_ascii_lowercase()),
                Outcome::Skip => {}
                Outcome::Undecided => return Err(Error::Undecided(verdict.reason)),
            }
        }
        Ok(Self { labels, features: met })
    }

    /// Whether its devices differ. Only a job that is planned for just that mix then asks for it.
    pub fn is_mixed(&self) -> bool {
        self.labels.is_mixed
    }

    /// The value for `buildkite-agent start --tags`.
    pub fn buildkite_tags(&self) -> String {
        self.assignments(BUILDKITE_PREFIX).join(",")
    }

    /// A feature file for Kubernetes' Node Feature Discovery.
    pub fn nfd_features(&self) -> String {
        self.assignments(KUBERNETES_PREFIX).join("\n")
    }

    /// Lines for `slurm.conf` and `gres.conf`. `files` is a pattern of device files, such as
    /// `/dev/dri/renderD[128-135]`.
    ///
    /// # Errors
    /// If Slurm cannot detect the devices and there are no `files`, or if a text cannot stand in
    /// Slurm's files.
    pub fn slurm_lines(&self, name: &str, files: Option<&str>) -> Result<String, Mistake> {
        for text in files.into_iter().chain([name]) {
            let is_plain = text.chars().all(|c| c.is_ascii_alphanumeric() || "/[]-_.,".contains(c));
            if text.is_empty() || !is_plain {
                return Err(Mistake::new(format!("`{text}` cannot stand in a Slurm file")));
            }
        }
        let kind = self.labels.kind.iter().map(|(_, value)| value);
        let features = kind.chain(&self.features).join(",");
        let names = self.labels.scheduler_names();
        if names.is_empty() {
            return Ok(format!("# slurm.conf\nNodeName={name} Features={features}"));
        }
        let count = self.labels.card_count();
        let detector = match names.as_slice() {
            [only] if !self.labels.has_broken => only.slurm_autodetect,
            _ => None,
        };
        // A device file's number is not the device's index, so it is never guessed.
        let gres = match (files, detector) {
            (Some(files), _) => {
                let flags = names.iter().map(|names| names.slurm_flags).unique().join(",");
                format!("Name=gpu File={files} Flags={flags}")
            }
            (None, Some(library)) => format!("AutoDetect={library}"),
            (None, _) => {
                return Err(Mistake::new(format!(
                    "Slurm cannot detect just these {count} devices; name their files with --files"
                )));
            }
        };
        let caution =
            if self.labels.has_broken { ", which must list no broken device's file" } else { "" };
        Ok(format!(
            "# slurm.conf, with GresTypes=gpu\n\
             NodeName={name} Gres=gpu:{count} Features={features}\n\
             # gres.conf{caution}\n\
             NodeName={name} {gres}"
        ))
    }

    /// Every label, as `KEY=VALUE` with a prefix on the key.
    fn assignments(&self, prefix: &str) -> Vec<String> {
        let mut assignments = Vec::new();
        for (key, value) in &self.labels.kind {
            assignments.push(format!("{prefix}{key}={value}"));
        }
        assignments.push(format!("{prefix}count={}", self.labels.count()));
        for feature in &self.features {
            assignments.push(format!("{prefix}{feature}=true"));
        }
        assignments
    }
}
