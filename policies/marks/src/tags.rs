//! Resources and counts from tags in the descriptions of pytest's markers, such as
//! `H100: [hardware-resource] [cuda] Tests that need an H100`.

use crate::rules::Rules;

/// The mark of the platforms whose own marker has the tag `[gpu]`.
const GPU_MARK: &str = "gpu";

/// The rules, with whatever the markers' tags say in place of the settings.
pub fn applied(rules: &Rules, markers: &[String]) -> Rules {
    let mut rules = rules.clone();
    let has_resources = !tagged(markers, &["hardware-resource"]).is_empty();
    let platforms = tagged(markers, &["hardware-platform"]);
    let gpu_platforms = tagged(markers, &["hardware-platform", GPU_MARK]);
    for platform in &mut rules.platforms {
        if has_resources {
            platform.resources = tagged(markers, &["hardware-resource", &platform.name]);
        }
        if platforms.contains(&platform.name) {
            platform.marks.retain(|mark| mark != GPU_MARK);
        }
        if gpu_platforms.contains(&platform.name) {
            platform.marks.insert(0, GPU_MARK.into());
        }
    }
    for name in tagged(markers, &["hardware-cards"]) {
        if let Some(Ok(count)) = name.strip_prefix("cards_").map(str::parse) {
            rules.counts.push(count);
        }
    }
    rules
}

/// The names of the markers that have all of these tags.
fn tagged(markers: &[String], tags: &[&str]) -> Vec<String> {
    let mut names = Vec::new();
    for marker in markers {
        if let Some((name, description)) = marker.split_once(':')
            && tags.iter().all(|tag| description.contains(&format!("[{tag}]")))
        {
            names.push(name.trim().to_owned());
        }
    }
    names
}
