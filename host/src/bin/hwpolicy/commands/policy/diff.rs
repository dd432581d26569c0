//! `hwpolicy policy diff`.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use hwpolicy::fleet::{Fleet, Flip};
use hwpolicy::{Layer, ListedFile, Session, printable};
use itertools::Itertools;

use crate::commands::fleet::threads;
use crate::exit::Exit;
use crate::output::{self, Output};
use crate::setup::Setup;

/// Of the tests that flip alike on one runner, people are shown this many.
const MOST_TESTS_SHOWN: usize = 10;

#[derive(clap::Args)]
pub struct Args {
    /// The configuration before the change: a file, or a folder with a hwpolicy.toml
    old: PathBuf,
    /// The configuration after it
    new: PathBuf,
    /// The runners and the tests
    #[arg(long, value_name = "FILE", default_value = "fleet.toml")]
    fleet: PathBuf,
    /// Take OLD and NEW as the site's, beneath the project's configuration
    #[arg(long)]
    site: bool,
}

pub fn run(args: &Args, setup: &Setup, out: &mut Output) -> Result<Exit> {
    ensure!(
        args.site || setup.options.config.is_none(),
        "OLD and NEW take the place of --config, unless --site says that they are the site's"
    );
    let (old, new) = (open(&args.old, args, setup)?, open(&args.new, args, setup)?);
    if !args.site && old.listing()?.site_digest.is_some() {
        output::note(
            "this machine's site applies beneath both; if they are its own files, give --site",
        );
    }
    let fleet = Fleet::read(&args.fleet)?;
    let verdicts_of = |session: &Session, path: &Path| {
        let coverage = session.coverage(&fleet, threads());
        for line in session.take_logs() {
            output::log(&line);
        }
        coverage.inspect_err(|_| output::note(&format!("with {}:", path.display())))
    };
    let before = verdicts_of(&old, &args.old)?;
    let flips = verdicts_of(&new, &args.new)?.flips_since(&before)?;
    if out.is_json {
        out.json_rows(&flips);
    } else {
        show(&flips, out);
    }
    Ok(if flips.is_empty() { Exit::Success } else { Exit::No })
}

fn open(path: &Path, args: &Args, setup: &Setup) -> Result<Session> {
    ensure!(
        path.extension() != Some("wasm".as_ref()),
        "{} is a plugin; give a configuration that lists it",
        path.display()
    );
    let file = if path.is_dir() { path.join("hwpolicy.toml") } else { path.into() };
    let mut options = setup.options.clone();
    if args.site {
        options.site = Some(vec![file]);
    } else {
        options.config = Some(file);
    }
    let session = Session::open(&options)?;
    let is_projects = |file: &ListedFile| file.layer == Layer::Project;
    ensure!(
        args.site || session.listing()?.files.iter().any(is_projects),
        "{} is the site's own file; give --site",
        path.display()
    );
    Ok(session)
}

fn show(flips: &[Flip<'_>], out: &mut Output) {
    let alike = flips.iter().into_group_map_by(|flip| (flip.runner, flip.old, flip.new));
    for ((runner, old, new), flips) in alike.into_iter().sorted_by_key(|(key, _)| *key) {
        let new = out.paint(output::style(new), new.name());
        out.line(format_args!("On {}, from {} to {new}:", printable(runner), old.name()));
        for flip in flips.iter().take(MOST_TESTS_SHOWN) {
            out.line(format_args!("  {}: {}", printable(flip.id), flip.reason));
        }
        if flips.len() > MOST_TESTS_SHOWN {
            let more = flips.len() - MOST_TESTS_SHOWN;
            out.line(format_args!("  and {more} more, which --json lists"));
        }
    }
    match flips.len() {
        0 => out.line("No verdict changes."),
        1 => out.line("1 verdict changes."),
        count => out.line(format_args!("{count} verdicts change.")),
    }
}
