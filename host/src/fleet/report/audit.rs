//! What a report adds when it comes from an audit.

use std::collections::HashSet;

use indexmap::IndexSet;
use itertools::Itertools;
use serde_json::{Map, Value, json};

use super::{Section, counted, file_of};
use crate::fleet::audit::{Seen, State};
use crate::fleet::gaps::{GapKind, Report};
use crate::text::shortened;

/// What no audit can see.
const LIMITS: &str = "No test was run to its end. A skip on every machine may be for want of a \
                      package or a variable here.";

impl Report<'_> {
    /// A table of what an audit collected on each machine. `None` if there was no audit.
    pub fn machines(&self) -> Option<Section> {
        let mut rows = Vec::new();
        for (seen, is_tried) in self.audited()? {
            let counts = &seen.counts;
            let mut row = vec![shortened(&seen.name, 100) + if is_tried { " (tried)" } else { "" }];
            row.extend(
                [counts.work, counts.skip, counts.xfail, counts.unknown].map(|n| n.to_string()),
            );
            row.push(format!("{}, {}", counts.modules_skipped, counts.modules_unknown));
            row.push(format!("{:.0}", seen.seconds));
            rows.push(row);
        }
        let headings = &[
            "Machine",
            "Reach work",
            "Skip",
            "Xfail",
            "Unknown",
            "Modules skipped, unknown",
            "Seconds",
        ];
        Some(Section { title: "Machines".into(), headings, rows })
    }

    /// What each tried machine would unlock, and what the audit could not see. They are safe to
    /// print, and there are none if there was no audit.
    pub fn notes(&self) -> Vec<String> {
        let Some(audited) = self.audited() else { return Vec::new() };
        let mut notes = IndexSet::new();
        for tried in self.coverage.tried() {
            notes.insert(self.gain_of(tried));
            notes.extend(self.doubts_lifted_by(tried));
        }
        for (seen, _) in audited {
            notes.extend(seen.notes.iter().map(|note| format!("Note: {}.", shortened(note, 400))));
        }
        notes.insert(LIMITS.into());
        notes.into_iter().collect()
    }

    /// The fields that an audit adds to the JSON.
    pub(in crate::fleet) fn audit_json(&self) -> Option<Value> {
        let mut machines = Vec::new();
        for (seen, tried) in self.audited()? {
            let Seen { name, counts, seconds, .. } = seen;
            machines
                .push(json!({"name": name, "tried": tried, "seconds": seconds, "counts": counts}));
        }
        let (mut unlocked, mut only_on) = (Map::new(), Map::new());
        for seen in self.coverage.tried() {
            unlocked.insert(seen.name.clone(), json!(self.unlocked_by(seen)));
            only_on.insert(seen.name.clone(), json!(seen.unlisted));
        }
        Some(
            json!({"unlocked": unlocked, "only_on": only_on, "machines": machines, "notes": self.notes()}),
        )
    }

    /// Each audited machine, and whether it was only tried.
    fn audited(&self) -> Option<impl Iterator<Item = (&Seen, bool)>> {
        let observed = self.coverage.fleet.observed.as_ref()?;
        let runners = observed.runners.iter().map(|seen| (seen, false));
        Some(runners.chain(observed.tried.iter().map(|seen| (seen, true))))
    }

    fn unlocked_by(&self, tried: &Seen) -> Vec<&str> {
        let gaps = self.gaps().iter().filter(|gap| gap.unlocked_by.contains(&tried.name.as_str()));
        gaps.map(|gap| gap.id).collect()
    }

    /// These may run on a runner already, so they are not counted as unlocked.
    fn doubts_lifted_by(&self, tried: &Seen) -> Option<String> {
        let undecided: HashSet<&str> = self.gaps_of(GapKind::Undecided).map(|gap| gap.id).collect();
        let mut count = 0;
        for (position, test) in self.coverage.fleet.tests.iter().enumerate() {
            let is_run = tried.sighting(position).state == State::Work;
            count += usize::from(is_run && undecided.contains(test.id.as_str()));
        }
        let name = shortened(&tried.name, 100);
        if count == 0 {
            None
        } else {
            Some(format!("{name} would run {count} that no runner is known to."))
        }
    }

    fn gain_of(&self, tried: &Seen) -> String {
        // A module's tests are among the unlisted ones, so it is not counted itself.
        let mut tests = self.unlocked_by(tried);
        tests.retain(|id| id.contains("::"));
        tests.extend(tried.unlisted.iter().map(String::as_str));
        let files = tests.iter().map(|id| file_of(id)).unique().count();
        let name = shortened(&tried.name, 100);
        let gain = format!(
            "{name} would unlock {} in {}",
            counted(tests.len(), "test"),
            counted(files, "file")
        );
        match tried.unlisted.len() {
            _ if tests.is_empty() => format!("{name} is not known to unlock any test."),
            0 => format!("{gain}."),
            unlisted => format!("{gain}; no runner even collects {unlisted} of them."),
        }
    }
}
