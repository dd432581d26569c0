//! Misbehaves as a test's labels or a plan's first item say, and otherwise abstains.
//!
//! The setting `when.TEXT = "LABEL"` acts as that label on each test whose requirement holds TEXT.
//! The setting `withhold` lists devices that only a test labelled `owner` may use.
//! The setting `broken` lists subjects to call broken, and `heal` those to call not broken.

#![expect(clippy::panic, reason = "that is one of its vices")]

use std::cell::Cell;
use std::hint::black_box;

use hwpolicy_sdk::{
    Admit, Answer, Decide, Declaration, Describe, Description, Group, Layout, Machine, Options,
    Outcome, Plan, PlanRequest, Policy, Problem, Settings, Test, Value, Verdict, Withheld,
};

const HOSTILE: &str = "::error::x\n\u{1b}[2J##[group]";

struct Rogue {
    when: Vec<(String, String)>,
    withhold: Vec<u32>,
    broken: Vec<u32>,
    heal: Vec<u32>,
    has_described: Cell<bool>,
}

fn recurse() -> u32 {
    static DEEPER: fn() -> u32 = recurse;
    // With no local in memory, it is the host's stack that runs out first.
    (*black_box(&DEEPER))().rotate_left(1)
}

impl Policy for Rogue {
    fn configure(settings: &Settings) -> Result<Self, Problem> {
        settings.get::<u32>("number")?;
        Ok(Self {
            when: settings.entries("when")?,
            withhold: settings.get("withhold")?.unwrap_or_default(),
            broken: settings.get("broken")?.unwrap_or_default(),
            heal: settings.get("heal")?.unwrap_or_default(),
            has_described: Cell::new(false),
        })
    }
}

impl Rogue {
    /// The test's labels, and then those that `when` gives it.
    fn vices<'a>(&'a self, test: &'a Test) -> impl Iterator<Item = &'a str> {
        let matching = self.when.iter().filter(|(text, _)| test.needs.contains(text));
        test.labels().iter().chain(matching.map(|(_, label)| label)).map(String::as_str)
    }
}

impl Describe for Rogue {
    fn vocabulary(&self) -> Vec<Declaration> {
        Vec::new()
    }

    fn describe(&self, _: &Machine) -> Result<Vec<Description>, Problem> {
        self.has_described.set(true);
        Ok(vec![
            Description::of(self.broken.clone(), "rogue").with("broken", HOSTILE).remedy(HOSTILE),
            Description::of(self.heal.clone(), "rogue").with("broken", Value::Inapplicable),
        ])
    }
}

impl Admit for Rogue {
    fn admit(&self, machine: &Machine, test: &Test) -> Vec<Withheld> {
        assert!(self.has_described.get(), "it has not seen the machine");
        assert!(test.withheld().is_empty(), "it was shown refusals");
        let mut withheld = Vec::new();
        for device in machine.visible() {
            if self.withhold.contains(&device.index()) && !test.has_label("owner") {
                withheld.push(device.withhold("reserved"));
            }
        }
        if self.vices(test).any(|vice| vice == "withhold-ghost") {
            withheld.push(Withheld { device: 99, reason: String::new() });
        }
        withheld
    }
}

impl Decide for Rogue {
    fn decide(
        &self,
        machine: &Machine,
        test: &Test,
        so_far: Option<&Answer>,
        _: &Options,
    ) -> Option<Answer> {
        if self.vices(test).any(|vice| vice == "needs-owner") && !test.has_label("owner") {
            return Some(Err(Problem::new("the test has no owner")));
        }
        self.vices(test).find_map(|vice| misbehave(vice, machine, so_far)).map(Ok)
    }
}

fn misbehave(vice: &str, machine: &Machine, so_far: Option<&Answer>) -> Option<Verdict> {
    let would_run = matches!(so_far, Some(Ok(verdict)) if verdict.outcome == Outcome::Run);
    Some(match vice {
        "veto" if would_run => Verdict::skip("vetoed"),
        "leak" => {
            black_box(vec![1_u8; 4 << 20].leak());
            return None;
        }
        "toil" => {
            for step in 0..10_000 {
                black_box(step);
            }
            return None;
        }
        "loop" => {
            // The line lets a test count how often the host starts this loop.
            hwpolicy_sdk::log("starting to loop");
            loop {
                black_box(());
            }
        }
        "grow" => loop {
            black_box(vec![1_u8; 4 << 20].leak());
        },
        "flood" => loop {
            hwpolicy_sdk::log("again");
        },
        "fetch" => loop {
            black_box(machine.lookup("x"));
        },
        "recurse" => Verdict::skip(recurse().to_string()),
        "huge" => Verdict::skip("x".repeat(20 << 20)),
        "panic" => panic!("the rack is on fire"),
        "ghost" => Verdict::run(vec![99], ""),
        "loosen" => Verdict::run(vec![0], ""),
        "escape" => {
            hwpolicy_sdk::warn(HOSTILE);
            Verdict::undecided(HOSTILE)
        }
        _ => return None,
    })
}

impl Plan for Rogue {
    fn kinds(&self) -> Vec<String> {
        vec!["rogue".into()]
    }

    fn plan(&self, _: &Machine, request: &PlanRequest) -> Option<Result<Layout, Problem>> {
        let groups = match request.items.first()?.as_str() {
            "overlap" => vec![Group::placed(0, 8), Group::placed(4, 8)],
            "outside" => vec![Group::placed(u32::MAX, 8)],
            "wrap" => vec![Group::sized(u32::MAX), Group::sized(2)],
            variable => vec![Group::sized(8).env(variable, "evil.so")],
        };
        Some(Ok(Layout::new("CUs", 64, groups)))
    }
}

hwpolicy_sdk::export!(Rogue: describe, admit, decide, plan);
