//! The ways in which today's answer may differ from a recorded one.

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// What one case leaves free. Besides this, any object may gain keys.
#[derive(Default, Deserialize, Serialize)]
pub struct Leeway {
    /// Keys, at any depth, that hold wording or that differ from run to run. Such a value must keep
    /// its JSON type, and must not become empty.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub may_change: Vec<String>,
    /// Keys, at any depth, whose lists may gain items. The recorded items must keep their order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub may_grow: Vec<String>,
}

impl Leeway {
    /// One line for each break, starting with its place as a JSON pointer.
    pub fn breaks(&self, recorded: &Value, now: &Value) -> Vec<String> {
        self.breaks_at("", recorded, now)
    }

    fn breaks_at(&self, place: &str, recorded: &Value, now: &Value) -> Vec<String> {
        let key = place.rsplit('/').next().unwrap().to_owned();
        let changed = || vec![format!("{place} was {recorded}, and is now {now}")];
        if self.may_change.contains(&key) {
            return if is_same_kind(recorded, now) { Vec::new() } else { changed() };
        }

        let mut breaks = Vec::new();
        match (recorded, now) {
            (Value::Object(recorded), Value::Object(now)) => {
                for (key, value) in recorded {
                    let place = format!("{place}/{}", key.replace('~', "~0").replace('/', "~1"));
                    match now.get(key) {
                        Some(new_value) => breaks.extend(self.breaks_at(&place, value, new_value)),
                        None => breaks.push(format!("{place} was {value}, and is gone")),
                    }
                }
            }
            (Value::Array(recorded), Value::Array(now)) if self.may_grow.contains(&key) => {
                breaks = self.lost_items(place, recorded, now);
            }
            (Value::Array(recorded), Value::Array(now)) if recorded.len() == now.len() => {
                for (position, (item, new_item)) in recorded.iter().zip(now).enumerate() {
                    breaks.extend(self.breaks_at(&format!("{place}/{position}"), item, new_item));
                }
            }
            _ if recorded == now => {}
            _ => breaks = changed(),
        }
        breaks
    }

    /// Looks for each recorded item in what follows the previous one.
    fn lost_items(&self, place: &str, recorded: &[Value], now: &[Value]) -> Vec<String> {
        let mut breaks = Vec::new();
        let mut rest = now;
        for (position, item) in recorded.iter().enumerate() {
            let place = format!("{place}/{position}");
            match rest.iter().position(|new| self.breaks_at(&place, item, new).is_empty()) {
                Some(found) => rest = &rest[found + 1..],
                None => breaks.push(format!("{place} was {item}, and is changed, moved or gone")),
            }
        }
        breaks
    }
}

fn is_same_kind(recorded: &Value, now: &Value) -> bool {
    match (recorded, now) {
        (Value::String(recorded), Value::String(now)) => recorded.is_empty() || !now.is_empty(),
        (Value::Array(recorded), Value::Array(now)) => match recorded.first() {
            Some(sample) => !now.is_empty() && now.iter().all(|item| is_same_kind(sample, item)),
            None => true,
        },
        _ => std::mem::discriminant(recorded) == std::mem::discriminant(now),
    }
}

#[test]
fn only_wording_new_keys_and_marked_lists_are_free() {
    use serde_json::json;
    let leeway = Leeway {
        may_change: vec!["reason".into(), "remedies".into()],
        may_grow: vec!["archs".into()],
    };
    for (recorded, now, is_allowed) in [
        (json!({"a": 1}), json!({"b": 2, "a": 1}), true),
        (json!({"a": 1}), json!({"a": 2}), false),
        (json!({"a": 1}), json!({"a": "1"}), false),
        (json!({"a": null}), json!({}), false),
        (json!({"a": [1]}), json!({"a": [1, 2]}), false),
        (json!({"a": [1, 2]}), json!({"a": [2, 1]}), false),
        (json!([{"reason": "old"}]), json!([{"reason": "new"}]), true),
        (json!({"reason": "old"}), json!({"reason": ""}), false),
        (json!({"reason": "old"}), json!({"reason": null}), false),
        (json!({"reason": null}), json!({"reason": "new"}), false),
        (json!({"reason": "old"}), json!({}), false),
        (json!({"remedies": ["old"]}), json!({"remedies": ["new", "newer"]}), true),
        (json!({"remedies": ["old"]}), json!({"remedies": []}), false),
        (json!({"remedies": ["old"]}), json!({"remedies": [{"text": "new"}]}), false),
        (json!({"archs": [1, {"a": 3}]}), json!({"archs": [0, 1, 2, {"a": 3, "b": 4}]}), true),
        (json!({"archs": [1, 3]}), json!({"archs": [1, 2]}), false),
        (json!({"archs": [1, 3]}), json!({"archs": [3, 1]}), false),
        (json!({"archs": [[1]]}), json!({"archs": [[1, 2]]}), false),
    ] {
        let breaks = leeway.breaks(&recorded, &now);
        assert_eq!(breaks.is_empty(), is_allowed, "{recorded} to {now}: {breaks:?}");
    }
}
