//! Misbehaves as a test's first label or a plan's first item says, and otherwise abstains.

#![expect(clippy::panic, reason = "that is one of its vices")]

use std::hint::black_box;

use hwpolicy_sdk::{
    Admit, Answer, Decide, Group, Layout, Machine, Options, Plan, PlanRequest, Policy, Problem,
    Settings, Test, Verdict, Withheld,
};

const HOSTILE: &str = "::error::x\n\u{1b}[2J##[group]";

struct Rogue;

fn recurse() -> u32 {
    static DEEPER: fn() -> u32 = recurse;
    // With no local in memory, it is the host's stack that runs out first.
    (*black_box(&DEEPER))().rotate_left(1)
}

impl Policy for Rogue {
    fn configure(settings: &Settings) -> Result<Self, Problem> {
        settings.get::<u32>("number").map(|_| Self)
    }
}

impl Admit for Rogue {
    fn admit(&self, _: &Machine, test: &Test) -> Vec<Withheld> {
        let ghost = Withheld { device: 99, reason: String::new() };
        test.has_label("withhold-ghost").then_some(ghost).into_iter().collect()
    }
}

impl Decide for Rogue {
    fn decide(
        &self,
        machine: &Machine,
        test: &Test,
        _: Option<&Answer>,
        _: &Options,
    ) -> Option<Answer> {
        Some(Ok(match test.labels().first()?.as_str() {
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
        }))
    }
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

hwpolicy_sdk::export!(Rogue: admit, decide, plan);
