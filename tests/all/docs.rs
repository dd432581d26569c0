//! Runs the examples in the README and docs/.
//!
//! In a `console` block, each `$ ` line is run and what follows is its output, and then
//! `[exit N]` unless it exits 0. A block whose fence names a file, as in ```` ```toml hwpolicy.toml ````,
//! is written there for the rest of its section. `BLESS=1` rewrites the outputs.

use std::fs;

use crate::support::{Scratch, repository};

fn transcript(scratch: &Scratch, command: &str) -> String {
    let ran = scratch.shell(&format!("set -o pipefail; exec 2>&1; {command}"));
    match ran.code.unwrap() {
        0 => format!("$ {command}\n{}", ran.stdout),
        code => format!("$ {command}\n{}[exit {code}]\n", ran.stdout),
    }
}

fn with_real_output(page: &str) -> String {
    let (mut rewritten, mut scratch) = (String::new(), Scratch::new());
    let mut lines = page.split_inclusive('\n');
    while let Some(line) = lines.next() {
        rewritten += line;
        if line.starts_with("## ") {
            scratch = Scratch::new();
        }
        let Some(fence) = line.trim_end().strip_prefix("```") else { continue };
        let mut block: String = lines.by_ref().take_while(|line| *line != "```\n").collect();
        if let Some((_, file)) = fence.split_once(' ') {
            scratch = scratch.file(file, &block);
        } else if fence == "console" {
            let commands = block.lines().filter_map(|line| line.strip_prefix("$ "));
            block = commands.map(|command| transcript(&scratch, command)).collect();
        }
        rewritten.extend([&block, "```\n"]);
    }
    rewritten
}

#[test]
fn examples_print_what_the_docs_say() {
    let pages = fs::read_dir(repository().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let pages = pages.filter(|path| path.extension() == Some("md".as_ref()));
    for path in pages.chain([repository().join("README.md")]) {
        let page = fs::read_to_string(&path).unwrap();
        let real = with_real_output(&page);
        if std::env::var_os("BLESS").is_some() {
            fs::write(&path, real).unwrap();
        } else {
            let differs = page.lines().zip(real.lines()).find(|(said, is)| said != is);
            assert!(page == real, "{}: {differs:#?}", path.display());
        }
    }
}
