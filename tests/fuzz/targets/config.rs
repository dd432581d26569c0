//! A configuration, read as a site's and as a project's.
#![no_main]

use std::sync::LazyLock;

use hwpolicy::Config;
use tempfile::TempDir;

static FOLDER: LazyLock<TempDir> = LazyLock::new(|| TempDir::new().unwrap());

libfuzzer_sys::fuzz_target!(|text: &str| {
    // Those could name files outside the folder.
    if text.contains('/') || text.contains("..") {
        return;
    }
    let path = FOLDER.path().join("hwpolicy.toml");
    std::fs::write(&path, text).unwrap();
    Config::load(&path).ok();
    Config::of_site_files(&[path]).ok();
});
