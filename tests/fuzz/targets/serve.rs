#![no_main]

use std::sync::LazyLock;

use hwpolicy::{Config, MachineSource, Session};

static SESSION: LazyLock<Session> = LazyLock::new(|| {
    Session::new(Config::default(), MachineSource::Named("2xH100,MI300X".into())).unwrap()
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // A lease would take real locks, and might wait.
    if String::from_utf8_lossy(bytes).contains("\"lease\"") {
        return;
    }
    let answer = SESSION.answer(bytes);
    assert!(!answer.contains('\n') && !answer.contains("` failed: it "), "{answer}");
});
