#![no_main]

use std::sync::LazyLock;

use hwpolicy::{Config, Engine, Error};

static ENGINE: LazyLock<Engine> = LazyLock::new(|| Engine::new(Config::default()).unwrap());

libfuzzer_sys::fuzz_target!(|text: &str| {
    // Those would name files.
    if !text.contains('/') && !text.to_ascii_lowercase().ends_with(".json") {
        assert!(!matches!(ENGINE.machine(text), Err(Error::Failure(_))));
    }
});
