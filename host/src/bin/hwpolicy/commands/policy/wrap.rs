//! Makes a component of a core module.

use anyhow::{Result, bail, ensure};
use wasmparser::{Parser, Payload};
use wit_component::{ComponentEncoder, StringEncoding};

use super::new::SDK;

pub fn component(mut module: Vec<u8>) -> Result<Vec<u8>> {
    ensure!(Parser::is_core_wasm(&module), "it is not a core WebAssembly module");
    let (mut worlds, mut has_types) = (Vec::new(), false);
    for payload in Parser::new(0).parse_all(&module) {
        match payload? {
            Payload::CustomSection(section) => {
                has_types |= section.name().starts_with("component-type")
            }
            Payload::ImportSection(imports) => {
                for import in imports.into_imports() {
                    let import = import?;
                    if !import.module.starts_with("hwpolicy:policy/") {
                        bail!(
                            "it imports {}.{}, and a policy gets no WASI or other import; in C, stdio brings them in",
                            import.module,
                            import.name
                        );
                    }
                }
            }
            Payload::ExportSection(exports) => {
                for export in exports {
                    let interface = export?
                        .name
                        .strip_prefix("hwpolicy:policy/")
                        .and_then(|rest| rest.split('@').next());
                    worlds.extend(interface.map(|name| {
                        if name == "plugin" { "base".into() } else { format!("{name}-role") }
                    }));
                }
            }
            _ => {}
        }
    }
    ensure!(
        worlds.iter().any(|world| world == "base"),
        "it exports no `configure`; in Rust, `export!` does that"
    );
    // A module that was written without wit-bindgen does not carry its types.
    if !has_types {
        let files = SDK.iter().filter(|(path, _)| path.ends_with(".wit"));
        let bodies = files.filter_map(|(_, text)| text.split_once(';'));
        let text = bodies.fold(String::new(), |all, (package, body)| {
            if all.is_empty() { format!("{package};{body}") } else { all + body }
        });
        let mut resolve = wit_parser::Resolve::default();
        let package = resolve.push_str("policy.wit", &text)?;
        worlds.sort();
        worlds.dedup();
        for world in worlds {
            let world = resolve.select_world(&[package], Some(&world))?;
            wit_component::embed_component_metadata(
                &mut module,
                &resolve,
                world,
                StringEncoding::UTF8,
            )?;
        }
    }
    ComponentEncoder::default().validate(true).module(&module)?.encode()
}
