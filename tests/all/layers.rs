//! The host's layers, as docs/developing.md describes them. Each uses only those below it.

use std::fs;
use std::path::{Path, PathBuf};

use hwpolicy::Platform;
use proc_macro2::{TokenStream, TokenTree};

use crate::support::repository;

/// The library's modules, lowest first. Those in one layer may not use each other either.
const LAYERS: &[&[&str]] = &[
    &["sync"],
    &["sys", "text", "value"],
    &["error"],
    &["input"],
    &["machine"],
    &["platform"],
    &["sandbox"],
    &["engine"],
    &["fleet", "lease"],
    &["session"],
];

/// The lower modules that a module must do without.
const OFF_LIMITS: &[(&str, &[&str])] =
    &[("machine", &["input", "sys"]), ("sandbox", &["machine", "platform"])];

/// One file of Rust.
struct Source {
    /// From the repository's root.
    path: PathBuf,
    text: String,
}

impl Source {
    fn new(path: &str, text: &str) -> Self {
        Self { path: path.into(), text: text.into() }
    }

    /// The modules that it is in, such as `platform` and `cuda`.
    fn modules(&self) -> Vec<String> {
        let inside = self.path.strip_prefix("host/src").unwrap().with_extension("");
        let names = inside.iter().map(|name| name.to_string_lossy().into_owned());
        names.filter(|name| name != "mod").collect()
    }

    fn words(&self) -> Vec<Word> {
        let mut words = Vec::new();
        flatten(self.text.parse().unwrap(), 0, &mut words);
        words
    }

    fn has(&self, wanted: &[&str]) -> bool {
        let words = self.words();
        words.windows(wanted.len()).any(|run| run.iter().map(|word| &word.text).eq(wanted))
    }
}

/// One token. Comments have none, and each `:` of a `::` is one.
struct Word {
    text: String,
    /// How many `mod NAME { … }` blocks are around it.
    depth: usize,
}

fn flatten(tokens: TokenStream, depth: usize, words: &mut Vec<Word>) {
    for token in tokens {
        let TokenTree::Group(group) = token else {
            words.push(Word { text: token.to_string(), depth });
            continue;
        };
        let is_module = words.len() >= 2 && words[words.len() - 2].text == "mod";
        words.push(Word { text: "{".into(), depth });
        flatten(group.stream(), depth + usize::from(is_module), words);
        words.push(Word { text: "}".into(), depth });
    }
}

fn sources_in(folder: &Path) -> Vec<Source> {
    let mut sources = Vec::new();
    for entry in fs::read_dir(repository().join(folder)).unwrap() {
        let path = folder.join(entry.unwrap().file_name());
        if repository().join(&path).is_dir() {
            sources.extend(sources_in(&path));
        } else if path.extension() == Some("rs".as_ref()) {
            let text = fs::read_to_string(repository().join(&path)).unwrap();
            sources.push(Source { path, text });
        }
    }
    sources
}

fn library() -> Vec<Source> {
    let mut sources = sources_in(Path::new("host/src"));
    sources.retain(|source| !["bin", "lib"].contains(&source.modules()[0].as_str()));
    sources
}

/// The command line and the C library.
fn surfaces() -> Vec<Source> {
    let mut sources = sources_in(Path::new("host/src/bin"));
    sources.extend(sources_in(Path::new("host/c/src")));
    // That is the plugin which `policy new` writes, and no part of the binary.
    sources.retain(|source| !source.path.ends_with("template/lib.rs"));
    sources
}

fn layer_of(module: &str) -> Option<usize> {
    LAYERS.iter().position(|layer| layer.contains(&module))
}

/// What is wrong with each of a library file's paths into the crate.
fn bad_imports(source: &Source) -> Vec<String> {
    let modules = source.modules();
    let user = modules[0].as_str();
    let Some(layer) = layer_of(user) else { return vec![format!("`{user}` is in no layer")] };
    let words = source.words();
    let texts: Vec<&str> = words.iter().map(|word| word.text.as_str()).collect();
    let mut faults = Vec::new();
    for (position, word) in words.iter().enumerate() {
        let rest = &texts[position..];
        let levels_up = rest.chunks(3).take_while(|step| *step == ["super", ":", ":"]).count();
        if levels_up >= modules.len() + word.depth {
            faults.push(format!("`super` leaves `{user}`; write `crate::MODULE::…`"));
        }
        let ["crate", ":", ":", after_crate @ ..] = rest else { continue };
        for used in first_segments(after_crate) {
            let is_off_limits =
                OFF_LIMITS.iter().any(|(module, lower)| *module == user && lower.contains(&used));
            match layer_of(used) {
                _ if used == user => {}
                None => faults.push(format!("`{used}` comes through lib.rs; name its own module")),
                Some(other) if other >= layer => {
                    faults.push(format!("`{used}` is not below `{user}`"))
                }
                Some(_) if is_off_limits => faults.push(format!("`{user}` must not use `{used}`")),
                Some(_) => {}
            }
        }
    }
    faults
}

/// `a` of `a::b`, or `a` and `c` of `{a::b, c::{d, e}}`.
fn first_segments<'a>(words: &[&'a str]) -> Vec<&'a str> {
    if words[0] != "{" {
        return vec![words[0]];
    }
    let mut segments = Vec::new();
    let mut depth = 0;
    for pair in words.windows(2) {
        match pair[0] {
            "{" => depth += 1,
            "}" => depth -= 1,
            _ => {}
        }
        if depth == 0 {
            break;
        } else if depth == 1 && ["{", ","].contains(&pair[0]) && pair[1] != "}" {
            segments.push(pair[1]);
        }
    }
    segments
}

/// The paths of the files that hold these tokens in a row.
fn files_with(sources: &[Source], tokens: &[&str]) -> Vec<PathBuf> {
    sources.iter().filter(|source| source.has(tokens)).map(|source| source.path.clone()).collect()
}

#[track_caller]
fn assert_only_in(folder: &str, sources: &[Source], tokens: &[&str]) {
    let mut files = files_with(sources, tokens);
    files.retain(|path| !path.with_extension("").starts_with(folder));
    assert!(files.is_empty(), "`{}` belongs in {folder}, not in {files:?}", tokens.concat());
}

#[test]
fn no_import_points_up() {
    let library = library();
    for module in LAYERS.concat() {
        assert!(library.iter().any(|source| source.modules() == [module]), "no {module}.rs");
    }
    let mut faults = Vec::new();
    for source in library {
        for fault in bad_imports(&source) {
            faults.push(format!("{}: {fault}", source.path.display()));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn each_way_of_pointing_up_is_caught() {
    for (path, text, fault) in [
        ("platform/cuda/mod.rs", "use crate::engine::Engine;", "`engine` is not below `platform`"),
        ("engine.rs", "fn f() { g(vec![crate::session::h()]) }", "`session` is not below"),
        ("engine.rs", "use crate::{text::{a, b}, fleet::Fleet};", "`fleet` is not below"),
        ("lease/pool.rs", "use crate::fleet::Fleet;", "`fleet` is not below `lease`"),
        ("engine/judge.rs", "use crate::Machine;", "`Machine` comes through lib.rs"),
        ("engine/judge.rs", "use crate::*;", "`*` comes through lib.rs"),
        ("engine/judge.rs", "use super::super::Session;", "`super` leaves `engine`"),
        ("text.rs", "mod tests { use super::super::Session; }", "`super` leaves `text`"),
        ("sandbox.rs", "use crate::machine::Machine;", "`sandbox` must not use `machine`"),
        ("audit.rs", "", "`audit` is in no layer"),
    ] {
        let faults = bad_imports(&Source::new(&format!("host/src/{path}"), text));
        assert!(faults.len() == 1 && faults[0].starts_with(fault), "{text}: {faults:?}");
    }
    let fine = "/// [`crate::Session`]\nuse crate::{error::Error, text,}; use super::Engine;";
    assert!(bad_imports(&Source::new("host/src/engine/judge.rs", fine)).is_empty());
}

#[test]
fn wasmtime_stays_in_the_sandbox() {
    assert_only_in("host/src/sandbox", &library(), &["wasmtime"]);
}

#[test]
fn a_machine_is_plain_data() {
    let mut machine = library();
    machine.retain(|source| source.modules()[0] == "machine");
    for module in ["env", "fs", "io", "os", "process"] {
        let files = files_with(&machine, &["std", ":", ":", module]);
        assert!(files.is_empty(), "{files:?} use std::{module}");
    }
}

#[test]
fn only_a_vendors_folder_names_its_platform() {
    let mut sources = library();
    sources.extend(surfaces());
    for platform in Platform::ALL {
        let variant = format!("{platform:?}");
        // One runtime may read another's variable, so vendors' folders may name each other.
        assert_only_in("host/src/platform", &sources, &["Platform", ":", ":", &variant]);
        let folder = format!("host/src/platform/{platform}");
        assert_only_in(&folder, &sources, &[&format!("\"{platform}\"")]);
    }
}

#[test]
fn the_surfaces_ask_a_session_and_nothing_below_it() {
    let surfaces = surfaces();
    assert!(files_with(&surfaces, &["Session"]).len() >= 2);
    for word in ["Engine", "Judge", "engine", "judge"] {
        let files = files_with(&surfaces, &[word]);
        assert!(files.is_empty(), "{files:?} use `{word}`; add a method to Session instead");
    }
    let hidden = files_with(&sources_in(Path::new("host/src")), &["doc", "{", "hidden"]);
    assert!(hidden.is_empty(), "{hidden:?} hide an item, which only a surface could be using");
}
