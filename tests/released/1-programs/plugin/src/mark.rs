//! Marks that name a pool, and further fields with all that the plugin can learn about a machine.

use hwpolicy_sdk::{Machine, Mark, MarkRequest, Marking, Outcome, Problem, Term, TestMark, Value};

use super::Acme;

impl Mark for Acme {
    fn mark(&self, machine: &Machine, request: &MarkRequest) -> Option<Result<Marking, Problem>> {
        let (platform, resource) = request.resources.first()?;
        let (_, pool) = self.pools.iter().find(|(model, _)| model == resource)?;
        let cards: i64 = request.cards_on(platform);
        let mark = TestMark::new(format!("pool_{pool}")).with("cards", cards);
        let mut marking = with_facts(Marking::new(vec![mark]), machine);
        if cards > machine.visible().count() as i64 {
            marking.outcome = Outcome::Skip;
            marking.reason = "too few cards".into();
        }
        Some(Ok(marking))
    }
}

fn with_facts(marking: Marking, machine: &Machine) -> Marking {
    let mut subjects = Vec::new();
    for subject in machine.subjects() {
        let remark = subject.fault().or(subject.hidden_by()).unwrap_or("-");
        subjects.push(format!("{} {remark}", subject.platform()));
    }
    let mut supplied = Vec::new();
    for (key, value) in machine.all_supplied() {
        supplied.push(format!("{key}={value}"));
    }
    let visible: Vec<u32> = machine.visible().map(|device| device.index()).collect();
    let faults: Vec<u32> = machine.faults().map(|fault| fault.index()).collect();
    let words: Vec<String> = machine.words();
    let values: Vec<Value> = machine.values("H100");
    let cc: Option<Term> = machine.lookup("CC");
    let ambiguous: Option<Term> = machine.lookup("acme.fast");
    marking
        .with("subjects", subjects)
        .with("visible", visible)
        .with("faults", faults)
        .with("driver", machine.driver("cuda"))
        .with("mask", machine.env("CUDA_VISIBLE_DEVICES"))
        .with("toolkit", machine.supplied("sw.cuda"))
        .with("supplied", supplied)
        .with("expectation", machine.expectation())
        .with("knows_memory", words.contains(&"memory".to_owned()))
        .with("first_is_h100", values.first().cloned())
        .with("cc_word", cc.as_ref().map(|term| term.word.clone()))
        .with("cc_kind", cc.as_ref().map(|term| term.kind.clone()))
        .with("cc_is_major_minor", cc.as_ref().map(Term::is_major_minor))
        .with("hint", ambiguous.as_ref().and_then(Term::hint))
}
