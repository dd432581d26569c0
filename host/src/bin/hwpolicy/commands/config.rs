//! `hwpolicy config`.

use anyhow::Result;
use hwpolicy::{Layer, Listing, printable};

use crate::exit::Exit;
use crate::output::{FAINT, Output};
use crate::setup::Setup;

/// Comments line up behind settings of at most this many characters.
const MAX_COLUMN: usize = 60;

pub fn run(setup: &Setup, out: &mut Output) -> Result<Exit> {
    let listing = setup.session()?.listing()?;
    if out.is_json {
        out.json(&listing);
        return Ok(Exit::Success);
    }
    show_settings(&listing, out);
    for file in &listing.files {
        out.line(format_args!("{}  {}", file.sha256, printable(&file.path)));
    }
    if let Some(digest) = &listing.site_digest {
        out.line(format_args!("{digest}  the site's rules"));
    }
    out.line(format_args!("{}  all that decides", listing.digest));
    Ok(Exit::Success)
}

fn show_settings(listing: &Listing, out: &mut Output) {
    let mut lines = Vec::new();
    for setting in &listing.settings {
        let text = printable(&format!("{} = {}", setting.key, setting.value)).into_owned();
        let owner = if setting.layer == Layer::Site { "site, " } else { "" };
        lines.push((text, format!("# {owner}{}", printable(&setting.source))));
    }
    let widths = lines.iter().map(|(text, _)| text.chars().count());
    let width = widths.filter(|&width| width <= MAX_COLUMN).max().unwrap_or(0);
    for (text, source) in &lines {
        out.line(format_args!("{text:width$}  {}", out.paint(FAINT, source)));
    }
    if !lines.is_empty() {
        out.line("");
    }
}
