//! Fleets and nodes as a Rust embedder meets them.

use std::num::NonZeroUsize;

use hwpolicy::fleet::{Coverage, Fleet, GapKind, Node, PlanOptions, Scheduler};
use serde_json::json;

use crate::support::{Scratch, engine};

const FLEET: &str = r#"
    tests = "all.jsonl"
    template.command = "pytest"
    runner = [
      { name = "big", machine = "8xH100", cost = 36 },
      { name = "small", machine = "L4", cost = 3.6 },
      { name = "amd", machine = "MI300X" },
    ]
    job = [{ name = "nightly", runner = "small", tests = "nightly.jsonl" }]"#;

const TESTS: &str = r#"
    {"id": "any", "needs": "cuda", "seconds": 1000}
    {"id": "fa3", "needs": "hopper", "seconds": 100}
    {"id": "boxed", "needs": "cuda and memory >= 80GiB"}"#;

fn project() -> Scratch {
    Scratch::new()
        .file("fleet.toml", FLEET)
        .file("all.jsonl", TESTS)
        .file("nightly.jsonl", "{\"id\": \"any\"}\n{\"id\": \"fa3\"}\n{\"id\": \"gone\"}")
}

fn coverage(fleet: &Fleet, threads: usize) -> Coverage<'_> {
    Coverage::judge(fleet, &engine(), NonZeroUsize::new(threads).unwrap()).unwrap()
}

#[test]
fn gaps_and_warnings_are_data_and_match_the_command() {
    let project = project();
    let printed = project.run("fleet check fleet.toml --json").exits(1);
    let fleet = Fleet::read(&project.path("fleet.toml")).unwrap();
    assert!(matches!(fleet.warnings(), [warning] if warning.ends_with("such as gone")));

    for threads in [1, 2, 64] {
        let coverage = coverage(&fleet, threads);
        assert!(matches!(coverage.near_misses()[..], [miss] if printed.stderr.contains(miss)));
        let report = coverage.check();
        let gaps: Vec<_> = report.gaps().iter().map(|gap| (gap.id, gap.kind, gap.runner)).collect();
        assert_eq!(
            gaps,
            [("fa3", GapKind::AlwaysSkipped, "big"), ("boxed", GapKind::Nowhere, "big")]
        );
        assert_eq!(json!(report), printed.json());
    }
}

#[test]
fn a_plan_gives_its_files_to_the_caller_and_writes_none() {
    let project = project();
    let fleet = Fleet::read(&project.path("fleet.toml")).unwrap();
    let coverage = coverage(&fleet, 1);
    let plan = coverage.plan(&PlanOptions::default()).unwrap();
    let jobs: Vec<_> = plan.jobs.iter().map(|job| (job.name.as_str(), job.cost)).collect();
    assert_eq!(jobs, [("big-1", Some(1.0)), ("small-2", Some(1.0))]);

    let folder = project.path("out");
    let submission = plan.submission(Scheduler::Slurm, &folder).unwrap();
    let files: Vec<_> = plan.lists(&folder).chain(submission.files).collect();
    assert_eq!(files.len(), 4);
    assert!(!folder.exists());

    let printed = project.run(&format!("fleet plan fleet.toml --format slurm --out {folder:?}"));
    assert_eq!(printed.exits(0).stdout.trim_end(), submission.document);
    for file in files {
        assert_eq!(std::fs::read_to_string(&file.path).unwrap(), file.text);
    }
}

#[test]
fn a_node_of_unlike_devices_is_labelled_as_that_mix() {
    let engine = engine();
    let judge = engine.judge(engine.machine("L4,2xgfx942").unwrap()).unwrap();
    let node = Node::of(&judge, &["mfma".into(), "hopper".into()]).unwrap();
    assert!(node.is_mixed());
    assert_eq!(node.buildkite_tags(), "hw_part=1xl4.2xgfx942,hw_count=3,hw_mfma=true");
    assert!(node.slurm_lines("n1", None).unwrap_err().message().contains("cannot detect"));
    let lines = node.slurm_lines("n1", Some("/dev/x[0-2]")).unwrap();
    assert!(lines.ends_with("Flags=nvidia_gpu_env,amd_gpu_env"));
}
