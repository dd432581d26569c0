//! The `devices` policy, built natively so that its branches guide the search.
#![no_main]

use hwpolicy_sdk::harness::{Harness, Running};

thread_local!(static POLICY: Running<devices::Devices> = Harness::new().start().unwrap());

libfuzzer_sys::fuzz_target!(|text: &str| POLICY.with(|policy| {
    for scheme in ["model", "helion", "helion-0.35", "jax", "jax-0.11", "jax-0.12"] {
        policy.name(scheme, text);
    }
    let fields = policy.name("key", text).unwrap().unwrap();
    let key = fields.get("name").as_text().unwrap_or("none");
    let is_safe = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || "-.".contains(c);
    assert!(key.chars().all(is_safe) && key.len() < 256 && !key.contains(".."), "{key}");
}));
