//! Configurations, from files and in code.

use std::path::Path;

use hwpolicy::{Config, Engine, Inspection, Mistake, Platform, Plugin, Value};
use serde_json::json;

use super::{Rows, judge_of};

pub fn files_and_facts(folder: &Path) -> Rows {
    let loaded: Result<Config, Mistake> = Config::load(&folder.join("project/hwpolicy.toml"));
    let found: Result<Config, Mistake> = Config::discover(&folder.join("project/tests"));
    let (loaded, found) = (loaded?, found?);
    let mut rows = vec![json!({
        "file_has_targets": loaded.has_targets(),
        "default_has_targets": Config::default().has_targets(),
        "given_has_targets": Config::default().targets(["gfx942"])?.has_targets(),
    })];

    let older: Result<Config, Mistake> = found.clone().set("sw.cuda", "12.4");
    for (what, config, needs) in [
        ("load", loaded, "big"),
        ("discover", found, "big"),
        ("set", older?, "big"),
        ("expect", Config::default().expect("count >= 8"), "cuda"),
        ("platform", Config::default().platform(Platform::Rocm), "cuda"),
    ] {
        let verdict = judge_of(config, "2xH100")?.eval(needs)?;
        rows.push(json!({what: verdict.outcome}));
    }

    let engine = Engine::new(Config::default().expect("count >= 8"))?;
    let other = engine.judge_other(engine.machine("L4")?)?;
    rows.push(json!({"judge_other": other.eval("cuda")?.outcome}));
    Ok(rows)
}

pub fn plugins(folder: &Path) -> Rows {
    let path = folder.join("plugin/acme.wasm");
    let base = Config::default().cache(Some(folder.join("cache")));
    let plugin: Plugin = Plugin::new(&path)
        .setting("site", Value::Text("south".into()))
        .setting("scratch_disks", Value::Flag(true))
        .setting("priority", Value::Integer(9))
        .setting("quarantined", Value::Texts(vec!["GPU-0000".into()]))
        .setting("spares", Value::Integers(vec![0]))
        .setting("firmware", Value::Null);

    let inspection: Inspection = base.inspect(&plugin)?;
    let mut rows = vec![json!(inspection)];
    let name: Option<String> = inspection.name;
    let version: Option<String> = inspection.version;
    let interface: String = inspection.interface;
    let lists: [Vec<String>; 3] = [inspection.roles, inspection.words, inspection.handles];
    let digest: String = inspection.sha256;
    rows.push(json!([name, version, interface, lists]));
    let problem: Option<String> = base.inspect(&Plugin::from(path.clone()))?.problem;
    rows.push(json!({"problem": problem}));

    let stale = plugin.clone().sha256(&"0".repeat(64));
    rows.push(json!({
        "stale_pin_loads": Engine::new(base.clone().plugin(stale.clone())).is_ok(),
        "unpinned_loads": Engine::new(base.clone().plugin(stale.unpinned())).is_ok(),
    }));

    let by_path = Config::default().cache(None).plugin(path.as_path()).plugin("other.wasm");
    let listed: &[Plugin] = by_path.plugins();
    let last: &Path = listed[1].path();
    rows.push(json!({"listed": listed.len(), "last": last}));

    let config = base.plugin(plugin.sha256(&digest)).set_on("2", "acme.burn_in", "passed")?;
    let judge = judge_of(config, "3xH100")?;
    for needs in ["cuda", "acme.burned_in and acme.priority == 9 and acme.scratch >= 2GB"] {
        rows.push(json!({"needs": needs, "devices": judge.eval(needs)?.devices}));
    }
    Ok(rows)
}
