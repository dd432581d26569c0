#![no_main]

use std::sync::LazyLock;

use tempfile::NamedTempFile;

static FILE: LazyLock<NamedTempFile> = LazyLock::new(|| NamedTempFile::new().unwrap());

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    std::fs::write(FILE.path(), bytes).unwrap();
    for format in hwpolicy::Machine::import_formats() {
        hwpolicy::Machine::import(format, FILE.path()).ok();
    }
    hwpolicy::Machine::load(FILE.path()).ok();
});
