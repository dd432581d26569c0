//! The cache of compiled plugins.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::PathBuf;
use std::process::Stdio;

use crate::support::{BINARY, Scratch};

const EVAL: &str = "eval --machine H100 --policy spot.wasm --set acme.spot=true --label slow cuda";
const FOLDER: &str = ".cache/hwpolicy";

fn entries(scratch: &Scratch) -> Vec<PathBuf> {
    fs::read_dir(scratch.path(FOLDER)).unwrap().map(|entry| entry.unwrap().path()).collect()
}

/// Whether the next run uses the entry, rather than compiling or replacing it.
fn is_reused(scratch: &Scratch) -> bool {
    let stamp = || {
        fs::metadata(&entries(scratch)[0]).map(|about| (about.ino(), about.ctime_nsec())).unwrap()
    };
    let before = stamp();
    scratch.run(EVAL).exits(77);
    before == stamp()
}

#[test]
fn thirty_two_first_runs_leave_one_private_entry() {
    let scratch = Scratch::new().plugin("spot");
    let start =
        |_| scratch.command(BINARY).args(EVAL.split(' ')).stdout(Stdio::null()).spawn().unwrap();
    for mut run in (0..32).map(start).collect::<Vec<_>>() {
        assert_eq!(run.wait().unwrap().code(), Some(77));
    }
    let mode = |path| fs::metadata(path).unwrap().mode() & 0o777;
    assert_eq!(entries(&scratch).into_iter().map(mode).collect::<Vec<_>>(), [0o400]);
    assert_eq!(mode(scratch.path(FOLDER)), 0o700);
    assert!(is_reused(&scratch));
}

#[test]
fn a_damaged_or_checked_out_entry_is_replaced() {
    let scratch = Scratch::new().plugin("spot");
    scratch.run(EVAL).exits(77);
    let entry = entries(&scratch).remove(0);
    let good = fs::read(&entry).unwrap();
    let mut flipped = good.clone();
    flipped[5000] ^= 1;
    for (bytes, mode) in
        [(&flipped[..], 0o400), (&good[..100], 0o400), (&[], 0o400), (&good, 0o600)]
    {
        fs::remove_file(&entry).unwrap();
        fs::write(&entry, bytes).unwrap();
        fs::set_permissions(&entry, Permissions::from_mode(mode)).unwrap();
        assert!(!is_reused(&scratch));
        assert!(is_reused(&scratch));
    }
}

#[test]
fn no_usable_home_costs_only_time() {
    let scratch = Scratch::new().plugin("spot");
    for home in
        ["-u HOME", "HOME=/proc/self", "HOME=/dev/null", "HOME=relative", "HWPOLICY_CACHE_DIR="]
    {
        assert_eq!(scratch.shell(&format!("env {home} hwpolicy {EVAL}")).exits(77).stderr, "");
    }
    assert_eq!(scratch.shell("ls -A").stdout, "spot.wasm\n");
    scratch.shell(&format!("mkdir -p {FOLDER}; chmod 777 {FOLDER}; hwpolicy {EVAL}")).exits(77);
    assert_eq!(entries(&scratch).len(), 0);
}

#[test]
fn the_oldest_entries_make_room() {
    for (fill, left) in
        [("touch {1..200}.hwpolicy-code", 129), ("truncate -s 480M {1..4}.hwpolicy-code", 4)]
    {
        let scratch = Scratch::new().plugin("spot");
        scratch
            .shell(&format!(
                "mkdir -pm 700 {FOLDER}; cd {FOLDER}; {fill}; touch notes; touch -d yesterday *"
            ))
            .exits(0);
        scratch.run(EVAL).exits(77);
        assert_eq!(entries(&scratch).len(), left);
        assert!(scratch.path(FOLDER).join("notes").exists());
    }
}
