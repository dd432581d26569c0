//! `hwpolicy export`.

use anyhow::{Result, ensure};
use hwpolicy::{Error, Outcome};
use serde_json::json;

use crate::Exit;
use crate::labels::{KUBERNETES_PREFIX, Labels, word};
use crate::output::{self, Output};
use crate::setup::Setup;

#[derive(clap::Args)]
pub struct Args {
    #[arg(ignore_case = true)]
    format: Format,
    /// Also export this word, such as fp8 or one of [define], if the machine meets it
    #[arg(long, value_name = "WORD")]
    feature: Vec<String>,
    /// For Slurm: the node's name [default: this host's]
    #[arg(long)]
    node: Option<String>,
    /// For Slurm: the device files, such as '/dev/dri/renderD[128-135]'
    #[arg(long, value_name = "PATTERN")]
    files: Option<String>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// Tags for buildkite-agent
    Buildkite,
    /// Lines for slurm.conf and gres.conf
    Slurm,
    /// A feature file for Node Feature Discovery
    Nfd,
    /// A file for `ctest --resource-spec-file`
    Ctest,
}

pub fn run(args: &Args, setup: &Setup<'_>, out: &mut Output) -> Result<Exit> {
    let judge = setup.judge()?;
    let labels = Labels::of(&judge)?;
    let mut features = Vec::new();
    for feature in &args.feature {
        ensure!(
            word(feature, 60) == *feature,
            "--feature: `{feature}` is not one word; give it a name in [define]"
        );
        let verdict = judge.eval(feature.as_str())?;
        match verdict.outcome {
            Outcome::Run => features.push(feature.to_ascii_lowercase()),
            Outcome::Skip => {}
            Outcome::Undecided => return Err(Error::Undecided(verdict.reason).into()),
        }
    }
    let pairs = |prefix: &str| {
        let kind = labels.kind.iter().map(|(key, value)| format!("{prefix}{key}={value}"));
        let features = features.iter().map(|feature| format!("{prefix}{feature}=true"));
        kind.chain([format!("{prefix}count={}", labels.count)]).chain(features).collect::<Vec<_>>()
    };
    let text = match args.format {
        Format::Buildkite => pairs("hw_").join(","),
        Format::Nfd => pairs(KUBERNETES_PREFIX).join("\n"),
        Format::Slurm => slurm(args, &labels, &features)?,
        Format::Ctest => {
            let gpus: Vec<_> = judge
                .visible()
                .iter()
                .map(|index| json!({"id": index.to_string(), "slots": 100}))
                .collect();
            out.json(&json!({"version": {"major": 1, "minor": 0}, "local": [{"gpus": gpus}]}));
            return Ok(Exit::Success);
        }
    };
    if labels.is_mixed {
        output::warning("the devices differ, and this describes only the most numerous kind");
    }
    if out.is_json {
        out.json(&json!({"text": text}))
    } else {
        out.line(text)
    }
    Ok(Exit::Success)
}

fn slurm(args: &Args, labels: &Labels, features: &[String]) -> Result<String> {
    let host = || {
        std::fs::read_to_string("/proc/sys/kernel/hostname")
            .unwrap_or_default()
            .trim()
            .split('.')
            .take(1)
            .collect()
    };
    let node = args.node.clone().unwrap_or_else(host);
    for text in args.files.iter().chain([&node]) {
        let is_plain = !text.is_empty()
            && text.chars().all(|c| c.is_ascii_alphanumeric() || "/[]-_.,".contains(c));
        ensure!(is_plain, "`{text}` cannot stand in a Slurm file");
    }
    let features: Vec<_> =
        labels.kind.iter().map(|(_, value)| value).chain(features).map(String::as_str).collect();
    let (features, count) = (features.join(","), labels.count);
    let (flags, library) = match labels.platform() {
        "cpu" => return Ok(format!("# slurm.conf\nNodeName={node} Features={features}")),
        "cuda" => ("nvidia_gpu_env", Some("nvml")),
        "rocm" => ("amd_gpu_env", Some("rsmi")),
        "xpu" => ("intel_gpu_env", Some("oneapi")),
        _ => ("no_gpu_env", None),
    };
    // A device file's number is not the device's index, so it is never guessed.
    let gres = match (&args.files, library.filter(|_| !labels.is_mixed)) {
        (Some(files), _) => format!("Name=gpu File={files} Flags={flags}"),
        (None, Some(library)) => format!("AutoDetect={library}"),
        (None, None) => anyhow::bail!(
            "Slurm cannot detect just these {count} devices; name their files with --files"
        ),
    };
    Ok(format!(
        "# slurm.conf, with GresTypes=gpu\nNodeName={node} Gres=gpu:{count} Features={features}\n# gres.conf\nNodeName={node} {gres}"
    ))
}
