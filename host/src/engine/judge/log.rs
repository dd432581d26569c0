//! The decision log: one line of JSON for each verdict, with all that is needed to judge it again.

use std::io::{self, Write};
use std::path::Path;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::{Judge, Marking, Verdict};
use crate::error::Mistake;
use crate::sandbox::requests::{MarkRequest, Test};
use crate::sys;
use crate::value::Value;

/// One line.
#[derive(Serialize, Deserialize)]
pub(crate) struct Entry<C> {
    /// RFC 3339, in UTC.
    pub time: String,
    #[serde(flatten)]
    pub question: Question,
    /// An outcome's name, or `invalid` for a mistyped requirement.
    pub verdict: String,
    pub reason: String,
    pub devices: Vec<u32>,
    /// [`Circumstances`], or a reference to them.
    #[serde(flatten)]
    pub circumstances: C,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Question {
    pub id: Option<String>,
    pub needs: String,
    #[serde(default)]
    pub labels: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub among: Option<Vec<u32>>,
    #[serde(default, skip_serializing_if = "is_false")]
    pub leading: bool,
    #[serde(default, skip_serializing_if = "is_false")]
    pub leased: bool,
    /// If the question was for marks. `needs` is then the requirement that they stand for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub marks: Option<Marked>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Marked {
    resources: Vec<(String, String)>,
    cards: Vec<(String, i64)>,
    options: Vec<(String, PlainValue)>,
}

/// A [`Value`] that can be read back.
#[derive(Serialize, Deserialize)]
#[serde(transparent)]
struct PlainValue(#[serde(deserialize_with = "ValueAsJson::deserialize")] Value);

#[derive(Deserialize)]
#[serde(remote = "Value", untagged)]
enum ValueAsJson {
    Null,
    Flag(bool),
    Integer(i64),
    Text(String),
    Texts(Vec<String>),
    Integers(Vec<u32>),
}

/// What all of one judge's lines share.
#[derive(PartialEq, Serialize, Deserialize)]
pub(crate) struct Circumstances {
    /// The digest of everything that decided.
    pub policies: String,
    /// The digest of the site's part of that.
    pub site: Option<String>,
    /// The name of the computer that asked.
    pub host: Option<String>,
    /// Whether the machine was probed, with nothing standing in for it. `None` is unknown.
    pub live: Option<bool>,
    pub platform: Option<String>,
    pub expect: Option<String>,
    /// The supplied facts that are not the site's, as for `--set`. A null takes one away.
    pub set: Vec<(String, Option<String>)>,
    /// A snapshot.
    pub machine: Json,
}

fn is_false(flag: &bool) -> bool {
    !flag
}

impl Question {
    fn of(test: &Test) -> Self {
        let context = test.context.as_deref().cloned().unwrap_or_default();
        Self {
            id: Some(context.id).filter(|id| !id.is_empty()),
            needs: test.needs.clone(),
            labels: context.labels,
            among: context.among,
            leading: context.is_leading,
            leased: context.is_leased,
            marks: None,
        }
    }

    pub fn test(&self) -> Test {
        let mut test = Test::new(&self.needs);
        if let Some(id) = &self.id {
            test = test.id(id);
        }
        for label in &self.labels {
            test = test.label(label);
        }
        if let Some(devices) = &self.among {
            test = test.among(devices.as_slice());
        }
        if self.leading {
            test = test.leading();
        }
        if self.leased {
            test = test.leased();
        }
        test
    }

    pub fn mark_request(&self) -> Option<MarkRequest> {
        let Marked { resources, cards, options } = self.marks.as_ref()?;
        Some(MarkRequest {
            resources: resources.clone(),
            cards: cards.clone(),
            options: options.iter().map(|(key, value)| (key.clone(), value.0.clone())).collect(),
            test: self.test(),
        })
    }
}

impl Judge {
    pub(crate) fn has_log(&self) -> bool {
        self.engine.config().has_log()
    }

    /// Adds these answers to each of the configuration's logs.
    pub(crate) fn log_answers(&self, tests: &[Test], answers: &[Result<Verdict, Mistake>]) {
        if !self.has_log() {
            return;
        }
        let mut lines = Vec::new();
        for (test, answer) in tests.iter().zip(answers) {
            let question = Question::of(test);
            lines.push(match answer {
                Ok(Verdict { outcome, reason, devices, .. }) => {
                    self.line(question, outcome.name(), reason, devices)
                }
                Err(mistake) => self.line(question, "invalid", &mistake.to_string(), &[]),
            });
        }
        self.append(&lines);
    }

    /// `test` has the requirement that the marks stand for.
    pub(super) fn log_marking(&self, request: &MarkRequest, test: &Test, marking: &Marking) {
        // A request with no resources only asks which marks there are.
        if !self.has_log() || request.resources.is_empty() {
            return;
        }
        let MarkRequest { resources, cards, options, .. } = request.clone();
        let options = options.into_iter().map(|(key, value)| (key, PlainValue(value))).collect();
        let marks = Some(Marked { resources, cards, options });
        let question = Question { marks, ..Question::of(test) };
        let reason = marking.reason.as_deref().unwrap_or_default();
        self.append(&[self.line(question, marking.outcome.name(), reason, &[])]);
    }

    fn line(&self, question: Question, verdict: &str, reason: &str, devices: &[u32]) -> String {
        let entry = Entry {
            time: humantime::format_rfc3339_millis(SystemTime::now()).to_string(),
            question,
            verdict: verdict.into(),
            reason: reason.into(),
            devices: devices.into(),
            circumstances: self.circumstances.get_or_init(|| self.read_circumstances()),
        };
        // Only a map whose keys are not text can fail to become JSON, and an entry holds none.
        serde_json::to_string(&entry).unwrap_or_default() + "\n"
    }

    fn read_circumstances(&self) -> Circumstances {
        let config = self.engine.config();
        let (policies, site) = self.engine.digests(self.expect.as_deref());
        Circumstances {
            policies,
            site,
            host: sys::host_name(),
            live: self.is_live,
            platform: config.platform.map(|platform| platform.to_string()),
            expect: self.expect.clone(),
            set: config.supplied_facts(),
            machine: serde_json::to_value(&self.machine).unwrap_or_default(),
        }
    }

    /// A log that cannot be written is worth a warning, and never changes a verdict.
    fn append(&self, lines: &[String]) {
        // The site and the caller may have two names for one file.
        let mut written = Vec::new();
        for path in self.engine.config().log_files() {
            if path.canonicalize().is_ok_and(|file| written.contains(&file)) {
                continue;
            }
            if let Err(error) = append_to(path, lines) {
                let path = path.display();
                self.engine.sandbox().warn(&format!("cannot write the log {path}: {error}"));
            }
            written.extend(path.canonicalize());
        }
    }
}

/// The file is opened each time, so that it can be rotated. Each line is one write to its end, which
/// no other process's line can get into.
fn append_to(path: &Path, lines: &[String]) -> io::Result<()> {
    let mut file = sys::open_to_append(path)?;
    for line in lines {
        file.write_all(line.as_bytes())?;
    }
    Ok(())
}
