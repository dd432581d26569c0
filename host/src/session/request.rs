//! The JSON of a request.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Map, Value as Json};

use crate::{MarkRequest, Mistake, PlanRequest, Test};

#[derive(Deserialize)]
#[serde(
    tag = "op",
    rename_all = "lowercase",
    deny_unknown_fields,
    expecting = "an object with `op`"
)]
pub enum Request {
    About {},
    Set {
        facts: BTreeMap<String, String>,
    },
    Eval(Eval),
    Batch {
        tests: Vec<Eval>,
    },
    Fits {
        test: Eval,
        sets: Vec<Vec<u32>>,
    },
    Mask {
        devices: Vec<u32>,
    },
    Devices {},
    Snapshot {},
    Doctor {},
    Name {
        scheme: Option<String>,
        names: Option<Vec<String>>,
    },
    Archs {
        needs: Option<String>,
        #[serde(default)]
        local: bool,
    },
    Marks(Marks),
    Plan(Plan),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Eval {
    needs: String,
    test: Option<String>,
    #[serde(default)]
    labels: Vec<String>,
    among: Option<Vec<u32>>,
    #[serde(default)]
    leading: bool,
    #[serde(default)]
    pub explain: bool,
}

impl From<Eval> for Test {
    fn from(eval: Eval) -> Self {
        let test = eval.test.into_iter().fold(Self::new(eval.needs), Self::id);
        let test = eval.labels.into_iter().fold(test, Self::label);
        let test = eval.among.into_iter().fold(test, Self::among);
        if eval.leading { test.leading() } else { test }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Marks {
    /// Pairs, since their order matters and many languages sort an object's keys.
    #[serde(default)]
    res: Vec<(String, String)>,
    #[serde(default)]
    cards: Json,
}

impl TryFrom<Marks> for MarkRequest {
    type Error = Mistake;

    fn try_from(marks: Marks) -> Result<Self, Mistake> {
        let count = |json: &Json| {
            json.as_i64()
                .ok_or_else(|| Mistake::new(format!("the card count {json} is not a whole number")))
        };
        let request = Self::new(marks.res);
        match marks.cards {
            Json::Null => Ok(request),
            Json::Object(each) => each.into_iter().try_fold(request, |all, (platform, cards)| {
                Ok(all.cards_on(platform, count(&cards)?))
            }),
            all => Ok(request.cards(count(&all)?)),
        }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Plan {
    kind: String,
    #[serde(default)]
    items: Vec<Json>,
    device: Option<u32>,
    #[serde(default)]
    options: Map<String, Json>,
}

impl From<Plan> for PlanRequest {
    fn from(plan: Plan) -> Self {
        let text = |json: &Json| json.as_str().map_or_else(|| json.to_string(), String::from);
        let request = plan
            .device
            .into_iter()
            .fold(Self::new(&plan.kind, plan.items.iter().map(text)), Self::device);
        plan.options.iter().fold(request, |request, (key, value)| request.option(key, text(value)))
    }
}
