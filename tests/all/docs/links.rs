//! Every relative link in the docs leads to a file, and every `#anchor` to a heading.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use crate::support::repository;

#[test]
fn every_relative_link_resolves() {
    let mut pages = pages_in(repository());
    pages.extend(pages_under(&repository().join("docs")));
    let mut broken = Vec::new();
    for page in pages {
        for target in targets(&fs::read_to_string(&page).unwrap()) {
            if !resolves(&page, &target) {
                let name = page.strip_prefix(repository()).unwrap();
                broken.push(format!("{}: {target}", name.display()));
            }
        }
    }
    assert!(broken.is_empty(), "these links lead nowhere:\n{}", broken.join("\n"));
}

#[test]
fn links_and_headings_are_read_as_github_reads_them() {
    let page = "# A `b_c`, and [d's](e.md)\n\
                ## Same\n\
                ## Same\n\
                ![f](g.png \"title\"), <img src=\"h.png\">, `[no](link)` and ``a ` [no](link)``\n\
                [i]: j.md#k\n\
                ```sh\n# no [heading](or-link)\n```\n";
    assert_eq!(targets(page), ["e.md", "g.png", "j.md#k", "h.png"]);
    assert_eq!(anchors(page), HashSet::from(["a-b_c-and-ds", "same", "same-1"].map(String::from)));
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path())
}

fn is_page(path: &Path) -> bool {
    path.extension() == Some("md".as_ref())
}

fn pages_in(folder: &Path) -> Vec<PathBuf> {
    entries(folder).filter(|path| is_page(path)).collect()
}

fn pages_under(folder: &Path) -> Vec<PathBuf> {
    let mut pages = pages_in(folder);
    for inner in entries(folder).filter(|path| path.is_dir()) {
        pages.extend(pages_under(&inner));
    }
    pages
}

fn resolves(page: &Path, target: &str) -> bool {
    if target.contains("://") || target.starts_with("mailto:") {
        return true;
    }
    let (file, anchor) = target.split_once('#').unwrap_or((target, ""));
    let path = if file.is_empty() { page.into() } else { page.parent().unwrap().join(file) };
    if anchor.is_empty() || !is_page(&path) {
        return path.exists();
    }
    fs::read_to_string(path).is_ok_and(|text| anchors(&text).contains(anchor))
}

/// Where a page's links and pictures point, in Markdown or in HTML.
fn targets(page: &str) -> Vec<String> {
    let text = without_code_spans(&without_fenced_blocks(page));
    let mut targets = Vec::new();
    for opening in ["](", "]: ", " src=\"", " href=\""] {
        for rest in text.split(opening).skip(1) {
            targets.push(rest.split([')', '"', ' ', '\n']).next().unwrap().into());
        }
    }
    targets
}

/// The anchors that GitHub gives a page's headings. A repeated one is numbered from 1.
fn anchors(page: &str) -> HashSet<String> {
    let mut anchors = HashSet::new();
    for line in without_fenced_blocks(page).lines().filter(|line| line.starts_with('#')) {
        let plain = anchor_of(line.trim_start_matches('#').trim());
        let (mut anchor, mut repeats) = (plain.clone(), 0);
        while !anchors.insert(anchor) {
            repeats += 1;
            anchor = format!("{plain}-{repeats}");
        }
    }
    anchors
}

fn anchor_of(heading: &str) -> String {
    let mut text = heading.to_owned();
    for target in targets(heading) {
        text = text.replace(&format!("]({target})"), "");
    }
    text.retain(|c| c.is_alphanumeric() || [' ', '-', '_'].contains(&c));
    text.to_lowercase().replace(' ', "-")
}

fn without_fenced_blocks(page: &str) -> String {
    let mut text = String::new();
    let mut is_in_block = false;
    for line in page.split_inclusive('\n') {
        // A line that has backticks further on starts with a code span, and is no fence.
        let after_fence = line.trim_start().strip_prefix("```");
        if after_fence.is_some_and(|rest| !rest.trim_start_matches('`').contains('`')) {
            is_in_block = !is_in_block;
        } else if !is_in_block {
            text += line;
        }
    }
    text
}

/// A span ends with as many backticks as it starts with.
fn without_code_spans(text: &str) -> String {
    let (mut kept, mut rest) = (String::new(), text);
    while let Some(start) = rest.find('`') {
        kept += &rest[..start];
        let inside = rest[start..].trim_start_matches('`');
        let backticks = &rest[start..rest.len() - inside.len()];
        rest = inside.split_once(backticks).map_or(inside, |(_, after)| after);
    }
    kept + rest
}
