//! The folder that holds a plan's test lists and scripts.

use std::path::Path;
use std::{fs, io};

use anyhow::{Context, Result};
use hwpolicy::fleet::OutputFile;

use crate::output::write_file;

/// Names the files of the latest plan, so that nothing else in the folder is ever removed.
const INDEX: &str = ".hwpolicy-plan";

/// Writes a plan's files, and removes the last plan's, which a loop over the folder would submit too.
pub fn replace_plan(folder: &Path, files: impl Iterator<Item = OutputFile>) -> Result<()> {
    let index = folder.join(INDEX);
    for name in fs::read_to_string(&index).unwrap_or_default().lines() {
        let is_ours = name.ends_with(".jsonl") || name.ends_with(".sbatch");
        if is_ours
            && Path::new(name).file_name() == Some(name.as_ref())
            && let Err(error) = fs::remove_file(folder.join(name))
            && error.kind() != io::ErrorKind::NotFound
        {
            return Err(error).with_context(|| format!("cannot remove the earlier plan's {name}"));
        }
    }
    let mut names = String::new();
    for OutputFile { path, text, .. } in files {
        write_file(&path, &text)?;
        names += &format!("{}\n", path.file_name().unwrap_or_default().display());
    }
    write_file(&index, &names)
}
