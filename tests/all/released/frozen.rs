//! Nothing under tests/released is ever edited. A fixture that follows the code proves nothing.

use std::fs;

use crate::support::Scratch;

/// Each folder, with the digest of its files' names and contents.
const DIGESTS: &[(&str, &str)] = &[
    ("1", "3d98ddc3698da8d41ab08db58f3ef68f2814a05f90cac43098a025816afae91a"),
    ("1-programs", "82080c277f4911e392b5668e813f76c1041fa62761c4cee047e27c6d3da1c1ff"),
    ("2", "5a8b12fac712f53144724d0ace68f96ef6c59af0590ee8e01ef1ecccf19cc65c"),
];

#[test]
fn no_released_file_was_changed_added_or_removed() {
    let script = r#"set -eo pipefail; cd "$FOLDER"
        find . -type f -print0 | LC_ALL=C sort -z | xargs -0 sha256sum | sha256sum"#;
    let mut found = Vec::new();
    for entry in fs::read_dir(super::path("")).unwrap() {
        let entry = entry.unwrap();
        let digest = Scratch::new().env("FOLDER", entry.path()).shell(script).exits(0).stdout;
        found.push((entry.file_name().into_string().unwrap(), digest[..64].to_owned()));
    }
    found.sort();
    let found: Vec<_> = found.iter().map(|(folder, digest)| (&**folder, &**digest)).collect();
    assert_eq!(found, DIGESTS, "restore the folder with git; only a new one gets a new digest");
}
