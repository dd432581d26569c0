//! Compiles the standard policies ahead of time. CI containers always start cold, so a cache would
//! not spare them the compiler.

use std::path::PathBuf;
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
        if let Some(name) = path.file_name().filter(|_| path.extension() == Some("wasm".as_ref())) {
            let compiled = engine.precompile_component(&fs::read(&path)?)?;
            fs::write(out.join(name).with_extension("cwasm"), compiled)?;
        }
    }
    Ok(())
}
