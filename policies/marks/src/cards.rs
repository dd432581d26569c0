//! The devices of one platform that a marked test can use.

use hwpolicy_sdk::{Machine, MarkRequest};

pub struct Cards {
    pub usable: usize,
    /// The reason for each visible device that is withheld from the test.
    pub refusals: Vec<String>,
    /// How many are not withheld, but stand behind one that a leading test would reach first.
    out_of_reach: usize,
    /// The variable or option that hides each of the others.
    hidden_by: Vec<String>,
}

impl Cards {
    pub fn count(machine: &Machine, request: &MarkRequest, platform: &str) -> Self {
        let withheld = request.withheld();
        let mut cards =
            Self { usable: 0, refusals: Vec::new(), out_of_reach: 0, hidden_by: Vec::new() };
        for device in machine.visible().filter(|device| device.platform() == platform) {
            if let Some(refusal) = withheld.iter().find(|refusal| refusal.device == device.index())
            {
                cards.refusals.push(refusal.reason.clone());
            } else if request.is_leading() && !cards.refusals.is_empty() {
                cards.out_of_reach += 1;
            } else {
                cards.usable += 1;
            }
        }
        for device in machine.devices().filter(|device| device.platform() == platform) {
            cards.hidden_by.extend(device.hidden_by().map(String::from));
        }
        cards
    }

    /// As in `found 1 (3 more hidden by CUDA_VISIBLE_DEVICES)`.
    pub fn found(&self) -> String {
        let mut left_out = Vec::new();
        if let Some(variable) = self.hidden_by.first() {
            left_out.push(format!("{} more hidden by {variable}", self.hidden_by.len()));
        }
        if let Some(reason) = self.refusals.first() {
            left_out.push(format!("{} more withheld by {reason}", self.refusals.len()));
        }
        if self.out_of_reach > 0 {
            left_out.push(format!("{} more behind a withheld device", self.out_of_reach));
        }
        if left_out.is_empty() {
            return format!("found {}", self.usable);
        }
        format!("found {} ({})", self.usable, left_out.join(", "))
    }
}
