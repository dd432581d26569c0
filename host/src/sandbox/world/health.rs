//! What the describing policies say of each device's health.
//!
//! They give it as values of four words. The host keeps those apart from all others, so that they
//! need no declaration, clash with nobody's word, and are never replaced by a later value.

use std::sync::Arc;

use crate::sandbox::wit;
use crate::text::shortened;

pub const BROKEN: &str = "broken";
const WARNING: &str = "warning";
const REMEDY: &str = "remedy";
const CHECKED: &str = "checked";

/// Of each kind, a device keeps the first so many remarks, and the first so many names of checks.
const MAX_KEPT: usize = 32;
const MAX_TEXT_CHARS: usize = 500;
const MAX_CHECK_CHARS: usize = 60;

/// One reason to call a device broken, or to warn of it. Its texts are safe to print.
pub(crate) struct Remark {
    /// The position of the policy in the engine's list.
    pub policy: usize,
    pub reason: String,
    pub remedy: Option<String>,
}

/// All that was said of one device, earliest first.
#[derive(Clone, Default)]
pub(crate) struct Said {
    pub broken: Vec<Arc<Remark>>,
    pub warnings: Vec<Arc<Remark>>,
    /// The names of the checks that a policy had the facts for.
    pub checked: Vec<String>,
}

impl Said {
    /// Takes the values of the four words out of one description, and leaves the rest.
    ///
    /// A plugin that replaces `devices` may have declared one of them as its own word, such as a flag
    /// `broken`. If it `is_declared`, a value of another kind than ours is left for that word.
    ///
    /// The error is what the policy did wrong.
    pub(super) fn take_from(
        values: &mut wit::Pairs,
        policy: usize,
        is_declared: impl Fn(&str) -> bool,
    ) -> Result<Self, String> {
        let (mut broken, mut warning, mut remedy) = (None, None, None);
        let mut checked = Vec::new();
        let is_ours = |(word, _): &mut (String, wit::Value)| is_word(word);
        let mut theirs = Vec::new();
        for (word, value) in values.extract_if(.., is_ours) {
            match (word.to_ascii_lowercase().as_str(), value) {
                (BROKEN, wit::Value::Text(text)) => broken = Some(text),
                (WARNING, wit::Value::Text(text)) => warning = Some(text),
                (REMEDY, wit::Value::Text(text)) => remedy = Some(text),
                (CHECKED, wit::Value::Texts(names)) => checked = names,
                (_, value) if is_declared(&word) => theirs.push((word, value)),
                (_, wit::Value::Unknown | wit::Value::Inapplicable) => {}
                (CHECKED, _) => return Err(format!("its value for `{word}` is no list of texts")),
                _ => return Err(format!("its value for `{word}` is no text")),
            }
        }
        values.extend(theirs);

        let remedy = remedy.map(|text| shortened(&text, MAX_TEXT_CHARS));
        let remark = |reason: String| {
            let reason = shortened(&reason, MAX_TEXT_CHARS);
            Arc::new(Remark { policy, reason, remedy: remedy.clone() })
        };
        checked.truncate(MAX_KEPT);
        Ok(Self {
            broken: broken.into_iter().map(remark).collect(),
            warnings: warning.into_iter().map(remark).collect(),
            checked: checked.iter().map(|name| shortened(name, MAX_CHECK_CHARS)).collect(),
        })
    }

    pub(super) fn is_empty(&self) -> bool {
        self.broken.is_empty() && self.warnings.is_empty() && self.checked.is_empty()
    }

    pub(super) fn add(&mut self, later: &Self) {
        append(&mut self.broken, &later.broken);
        append(&mut self.warnings, &later.warnings);
        append(&mut self.checked, &later.checked);
    }

    /// What a policy reads as the word `broken`.
    pub(super) fn broken_value(&self) -> wit::Value {
        match self.broken.first() {
            Some(remark) => wit::Value::Text(remark.reason.clone()),
            None => wit::Value::Inapplicable,
        }
    }
}

fn is_word(word: &str) -> bool {
    [BROKEN, WARNING, REMEDY, CHECKED].iter().any(|ours| ours.eq_ignore_ascii_case(word))
}

fn append<T: Clone>(kept: &mut Vec<T>, more: &[T]) {
    let room = MAX_KEPT.saturating_sub(kept.len());
    kept.extend(more.iter().take(room).cloned());
}
