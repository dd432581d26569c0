//! Configurations in code, and a site's.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use hwpolicy::{
    Config, Engine, Mistake, Platform, Plugin, PluginUsage, Probe, SitePlatform, StandardPolicy,
    Test, Value,
};
use serde_json::json;

use super::{Rows, session_of};

pub fn rules_in_code(folder: &Path) -> Rows {
    let config: Result<Config, Mistake> = Config::default().package("flash_attn");
    let config: Config = config?
        .define("big", "memory >= 80GB")
        .setting(StandardPolicy::Devices, "aliases.flagship", Value::Text("h100".into()))
        .disable(StandardPolicy::Marks)
        .log(folder.join("log"));
    let verdict = session_of(config, "L4,H100")?.eval("big and flagship")??;
    let is_logged = fs::read_to_string(folder.join("log"))?.contains("big and flagship");

    use StandardPolicy::{Devices, Health, Marks, Partition, Require};
    let all: &'static [StandardPolicy] = StandardPolicy::ALL;
    let named = [Devices, Health, Require, Marks, Partition];
    let names: [&'static str; 5] = named.map(StandardPolicy::name);
    let parsed: Result<StandardPolicy, Mistake> = "health".parse();
    let are_listed = named.iter().all(|policy| all.contains(policy));
    Ok(vec![json!([verdict.devices, is_logged]), json!([names, parsed? == Health, are_listed])])
}

pub fn plugin_in_code(folder: &Path, executable: &Path) -> Rows {
    let plugin: Result<Plugin, Mistake> =
        Plugin::from_bytes("rack", fs::read(folder.join("plugin/rack.wasm"))?).fuel(500_000_000);
    let plugin: Plugin = plugin?
        .memory_mib(48)?
        .result_mib(2)?
        .compile_seconds(120)?
        .compile_memory_mib(1024)?
        .setting("scratch", Value::Text("1GB".into()))
        .setting("shared_model", Value::Text("H100".into()));
    let _: Plugin = plugin.clone().replaces(StandardPolicy::Health);

    let config =
        Config::default().cache(Some(folder.join("cache"))).helper(executable).plugin(plugin);
    let session = session_of(config, "H100")?;
    let (plain, leased) = (Test::new(Test::ANY_DEVICE), Test::new("cuda").leased());
    let mut rows = vec![json!([session.eval(plain)??.outcome, session.eval(leased)??.outcome])];
    for test in [Test::default(), Test::default().label("large")] {
        let withheld: Option<String> = session.devices_for(&test)?.visible.remove(0).withheld;
        let of_judge = session.judge()?.devices_for(&test)?.remove(0).withheld;
        rows.push(json!({"withheld": withheld.is_some(), "agrees": withheld == of_judge}));
    }
    let withheld: BTreeMap<String, Vec<u32>> = session.doctor()?.remove(0).withheld;
    rows.push(json!(withheld.values().collect::<Vec<_>>()));

    let _: Vec<PluginUsage> = session.engine().usage();
    let usage: PluginUsage = session.usage().remove(0);
    let (policy, error): (String, Option<String>) = (usage.policy, usage.cache_error);
    let used: [u64; 2] = [usage.fuel, usage.memory_mib];
    let limits: [u64; 2] = [usage.fuel_limit, usage.memory_limit_mib];
    rows.push(json!([policy, error, limits, used.map(|amount| amount > 0)]));
    Ok(rows)
}

pub fn site(folder: &Path, executable: &Path) -> Rows {
    let _: fn() -> Result<Config, Mistake> = Config::of_site;
    let _: fn() = Probe::serve_if_child;

    let site: Result<Config, Mistake> = Config::of_site_files(&[folder.join("site/site.toml")]);
    let site = site?.cache(Some(folder.join("cache"))).helper(executable);
    let probe: Probe = Probe::default().root(folder).without_libraries().thorough();
    let machine = site.add_platforms_to(probe).run();
    let platform = machine.devices[0].platform;
    let Platform::Site(own) = platform else { return Err("it is no site's platform".into()) };
    let _: SitePlatform = own;

    let verdict = Engine::new(site.clone())?.judge(machine)?.eval("neuron and count == 2")?;
    let is_refused = Engine::new(site.define("big", "cuda")).is_err();
    Ok(vec![json!([platform.name(), verdict.devices, is_refused])])
}
