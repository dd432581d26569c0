//! Compiles the standard policies ahead of time. CI containers always start cold, so a cache would
//! not spare them the compiler.

use std::path::{Path, PathBuf};
use std::{env, fs};

#[path = "src/sandbox/settings.rs"]
mod settings;

fn main() -> wasmtime::Result<()> {
    println!("cargo::rerun-if-changed=src/sandbox/settings.rs");
    println!("cargo::rerun-if-changed=prebuilt");
    let target = env::var("TARGET")?;
    println!("cargo::rustc-env=HWPOLICY_TARGET={target}");
    let engine = wasmtime::Engine::new(&settings::config(&target)?)?;
    let out = PathBuf::from(env::var("OUT_DIR")?);
    for entry in fs::read_dir("prebuilt")? {
        let path = entry?.path();
        if path.extension() == Some("wasm".as_ref())
            && let Some(name) = path.file_name()
        {
            let compiled = engine.precompile_component(&fs::read(&path)?)?;
            fs::write(out.join(name).with_extension("cwasm"), compiled)?;
        }
    }
    list_sdk(&out)
}

/// Lists the files that `policy new` and `policy build` copy, so that a plugin needs no checkout.
fn list_sdk(out: &Path) -> wasmtime::Result<()> {
    let mut files = Vec::new();
    for (folder, listed_as) in [
        ("sdk-src", "src"),
        ("wit", "wit"),
        ("sdk-python", "python"),
        ("sdk-python/hwpolicy_sdk", "python/hwpolicy_sdk"),
    ] {
        println!("cargo::rerun-if-changed={folder}");
        for entry in fs::read_dir(folder)? {
            let entry = entry?;
            if entry.path().is_dir() {
                continue;
            }
            let name = entry.file_name();
            let file = format!("{folder}/{}", name.display());
            let listed = format!("{listed_as}/{}", name.display());
            // No absolute path, since this list is reused when a checkout moves.
            let path = format!(r#"concat!(env!("CARGO_MANIFEST_DIR"), "/", {file:?})"#);
            files.push(format!("({listed:?}, include_str!({path}))"));
        }
    }
    files.sort();
    Ok(fs::write(out.join("sdk.rs"), format!("&[{}]", files.join(",")))?)
}
