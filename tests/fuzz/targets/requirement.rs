//! The `require` policy, built natively so that its branches guide the search.
#![no_main]

use hwpolicy_sdk::harness::{FakeDevice, Harness, Running};
use hwpolicy_sdk::{Test, Value};

thread_local!(static POLICY: Running<require::Require> = {
    let device = |bytes| {
        let device = FakeDevice::new("cuda").fact("cuda", true).fact("fp8", bytes > 1);
        device.fact("cc", Value::Version(vec![9, 0])).fact("memory", Value::Size(bytes)).fact("units", 132)
    };
    let harness = Harness::new().device(device(1)).device(device(80 << 30)).fault("rocm", "lost");
    harness.setting("define.big", "memory > 1GB or count > 1").supplied("sw.a", "1.2").start().unwrap()
});

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Some(Err(problem)) = POLICY.with(|policy| policy.decide(&Test::new(text), None))
        && let (Some((start, end)), []) = (problem.span, &problem.more[..])
    {
        assert!(text.get(start as usize..end as usize).is_some(), "the caret is outside the text");
    }
});
