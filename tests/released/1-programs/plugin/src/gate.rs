//! Which devices a test gets, and verdicts that a test's first label asks for.

use hwpolicy_sdk::{
    Admit, Answer, Decide, Finding, Machine, Options, Outcome, Problem, Test, Verdict, Withheld,
};

use super::Acme;

impl Admit for Acme {
    fn admit(&self, machine: &Machine, test: &Test) -> Vec<Withheld> {
        let mut refusals = Vec::new();
        for device in machine.visible() {
            let uuid = device.uuid().unwrap_or_default().to_owned();
            if self.quarantined.contains(&uuid) {
                refusals.push(device.withhold("quarantined"));
            } else if self.spares.contains(&device.index()) && !test.has_label("spare") {
                refusals.push(Withheld { device: device.index(), reason: "a spare".into() });
            }
        }
        refusals
    }
}

impl Decide for Acme {
    fn decide(
        &self,
        _: &Machine,
        test: &Test,
        so_far: Option<&Answer>,
        options: &Options,
    ) -> Option<Answer> {
        let earlier: &Verdict = so_far?.as_ref().ok()?;
        match earlier.outcome {
            Outcome::Run => {}
            Outcome::Skip | Outcome::Undecided => return None,
        }
        let mut verdict = match test.labels().first()?.as_str() {
            "last" => Verdict::run(vec![*earlier.devices.last()?], "one device is enough"),
            "veto" => Verdict::skip("not on this site"),
            "doubt" => Verdict::undecided("the rack does not answer"),
            "echo" => Verdict::skip(echo(test, options)),
            "refuse" => return Some(Err(Problem::new("that label is retired"))),
            "chatty" => {
                hwpolicy_sdk::log("a remark");
                hwpolicy_sdk::warn("a warning");
                return None;
            }
            "panic" => panic!("the rack is on fire"),
            "loop" => loop {
                std::hint::black_box(());
            },
            _ => return None,
        };
        if options.explain() {
            let (condition, found) = ("a known site".to_owned(), self.site.clone());
            let devices = earlier.devices.clone();
            verdict.findings.push(Finding::new(condition, "acme.site", devices, found, Some(true)));
        }
        Some(Ok(verdict))
    }
}

/// All that the plugin was told about a test.
fn echo(test: &Test, options: &Options) -> String {
    let id: &str = test.id();
    let labels: &[String] = test.labels();
    let among: Option<&[u32]> = test.among();
    let withheld: Vec<u32> = test.withheld().iter().map(|refusal| refusal.device).collect();
    format!(
        "needs={} id={id} labels={} among={among:?} withheld={withheld:?} leading={} measured={} explain={:?}",
        test.needs,
        labels.join("+"),
        test.is_leading(),
        test.is_measured(),
        options.get("explain").as_flag(),
    )
}
