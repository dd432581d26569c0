//! Compiles the standard policies ahead of time. CI containers always start cold, so a cache would
//! not spare them the compiler.

use std::path::{Path, PathBuf};
use std::{env, fs};

#[path = "src/sandbox/settings.rs"]
mod settings;

/// The folders outside this crate that go into it, relative to `host/`.
struct Folders {
    prebuilt: &'static str,
    wit: &'static str,
    rust_sdk: &'static str,
    python_sdk: &'static str,
}

const IN_CHECKOUT: Folders = Folders {
    prebuilt: "../policies/prebuilt",
    wit: "../wit",
    rust_sdk: "../sdk/src",
    python_sdk: "../sdk/python",
};

/// `cargo package` takes only what is under `host/`, so a symbolic link there stands for each folder,
/// and becomes a copy in the package. A checkout never reads them, since git on Windows makes no links.
const IN_PACKAGE: Folders =
    Folders { prebuilt: "prebuilt", wit: "wit", rust_sdk: "sdk-src", python_sdk: "sdk-python" };

fn main() -> wasmtime::Result<()> {
    println!("cargo::rerun-if-changed=src/sandbox/settings.rs");
    println!("cargo::rustc-check-cfg=cfg(in_checkout)");
    let folders = if Path::new(IN_CHECKOUT.prebuilt).join("require.wasm").exists() {
        println!("cargo::rustc-cfg=in_checkout");
        IN_CHECKOUT
    } else {
        IN_PACKAGE
    };
    let out = PathBuf::from(env::var("OUT_DIR")?);
    compile_policies(folders.prebuilt, &out)?;
    list_sdk(&folders, &out)
}

fn compile_policies(prebuilt: &str, out: &Path) -> wasmtime::Result<()> {
    println!("cargo::rerun-if-changed={prebuilt}");
    let target = env::var("TARGET")?;
    println!("cargo::rustc-env=HWPOLICY_TARGET={target}");
    let engine = wasmtime::Engine::new(&settings::config(&target)?)?;
    for entry in fs::read_dir(prebuilt)? {
        let path = entry?.path();
        if path.extension() == Some("wasm".as_ref())
            && let Some(name) = path.file_name()
        {
            let compiled = engine.precompile_component(&fs::read(&path)?)?;
            fs::write(out.join(name).with_extension("cwasm"), compiled)?;
        }
    }
    // Not `fs::copy`: the copy of a read-only file could not be replaced by the next build.
    Ok(fs::write(out.join("digests.txt"), fs::read(Path::new(prebuilt).join("digests.txt"))?)?)
}

/// Lists the files that `policy new` and `policy build` copy, so that a plugin needs no checkout.
fn list_sdk(folders: &Folders, out: &Path) -> wasmtime::Result<()> {
    let python_package = format!("{}/hwpolicy_sdk", folders.python_sdk);
    let mut files = Vec::new();
    for (folder, listed_as) in [
        (folders.rust_sdk, "src"),
        (folders.wit, "wit"),
        (folders.python_sdk, "python"),
        (&python_package, "python/hwpolicy_sdk"),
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
