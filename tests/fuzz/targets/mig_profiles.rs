//! A device's own list of MIG profiles on the first line, and the profiles to place on the others.
#![no_main]

use hwpolicy_sdk::PlanRequest;
use hwpolicy_sdk::harness::{FakeDevice, Harness};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let mut lines = text.lines();
    let device = FakeDevice::new("cuda").recorded("mig_profiles", lines.next().unwrap_or_default());
    let policy = Harness::new().device(device).start::<partition::Partition>().unwrap();
    let wanted: Vec<&str> = lines.collect();
    if let Some(Ok(layout)) = policy.plan(&PlanRequest::new("mig", 0, &wanted)) {
        let mut ranges: Vec<_> = layout.groups.into_iter().flat_map(|group| group.ranges).collect();
        ranges.sort_unstable();
        assert!(
            ranges.is_sorted_by(|(start, size), (next, _)| start + size <= *next),
            "{ranges:?}"
        );
    }
});
