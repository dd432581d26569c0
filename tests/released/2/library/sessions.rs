//! A session's questions, and the changes that keep it up to date.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use hwpolicy::{
    Answer, ArchList, ArchVerdict, Config, DeviceList, Error, Fault, Fields, LogLine, Machine,
    MarkRequest, Marking, MaskStyle, Mistake, Named, Outcome, Plan, PlanRequest, Session,
    SessionOptions, Test, Verdict,
};
use serde_json::json;

use super::{Rows, session_of};

fn outcomes(answers: impl IntoIterator<Item = Answer>) -> Vec<Option<Outcome>> {
    let outcome = |answer: Result<Verdict, Mistake>| answer.ok().map(|verdict| verdict.outcome);
    answers.into_iter().map(outcome).collect()
}

pub fn questions() -> Rows {
    let session = session_of(Config::default(), "L4,2xH100")?;
    let tests = || ["H100", "rocm", "cdua"].map(Test::new);
    let machine: Arc<Machine> = session.snapshot()?;
    let explained: Result<Answer, Error> = session.explain("H100");
    let fits: Vec<bool> = session.fits(&Test::new("H100"), &[vec![0], vec![1]])?;
    let mask: BTreeMap<String, String> = session.mask(&[2])?;
    let faults: Vec<Fault> = session.faults()?;
    let on_machine: Vec<Answer> = session.batch_on(Machine::clone(&machine), tests())?;
    let logs: Vec<LogLine> = session.take_logs();
    let mut rows = vec![json!({
        "explain": !explained??.findings.is_empty(),
        "batch": outcomes(session.batch(tests(), false)?),
        "batch_on": outcomes(on_machine),
        "eval_on": outcomes([session.eval_on("MI300X", "rocm")?]),
        "fits": fits, "mask": mask, "faults": faults.len(), "logs": logs.len(),
    })];

    let list: DeviceList = session.devices()?;
    let hidden: BTreeMap<String, Vec<u32>> = list.hidden;
    let (faults, notes): (Vec<Fault>, Vec<String>) = (list.faults, list.notes);
    rows.push(json!([list.visible.len(), hidden, faults.len(), notes.len()]));

    let mut names: Vec<Named> = session.name("key", &["NVIDIA L40S".to_owned()])?;
    names.push(session.name_devices("key")?.remove(0));
    for named in names {
        let row: (Option<String>, Option<u32>, Fields) = (named.input, named.index, named.fields);
        rows.push(json!(row));
    }

    let archs: ArchList = session.arch_list(Some("wgmma"), true)?;
    let is_settled: bool = archs.is_settled();
    let [met, undecided]: [Vec<ArchVerdict>; 2] = [archs.met, archs.undecided];
    rows.push(json!([is_settled, met[0].arch, undecided.len()]));

    let test = Test::default().id("test_70b");
    let request = MarkRequest::new([("cuda", "H100")]).cards(4).for_test(test.clone());
    let marking: Marking = session.marks(&request)?;
    let plan: Plan = session.plan(&PlanRequest::new("equal", [2]).device(1).for_test(test))?;
    rows.push(json!([marking.marks.len(), plan.groups.len()]));
    Ok(rows)
}

pub fn changes(folder: &Path) -> Rows {
    let (config, machine) = (folder.join("changing.toml"), folder.join("changing.json"));
    let write_machine = |name: &str| {
        let snapshot = json!({"format": 1, "devices": [{"platform": "cuda", "name": name}]});
        fs::write(&machine, snapshot.to_string())
    };
    write_machine("NVIDIA L4")?;
    fs::write(&config, "define.big = 'memory >= 80GB'")?;

    let mut options = SessionOptions::default();
    options.machine = Some(machine.to_string_lossy().into_owned());
    options.platform = Some(String::from("cuda"));
    options.site = Some(Vec::<PathBuf>::new());
    options.config = Some(config.clone());
    options.plugins = Vec::<PathBuf>::new();
    options.facts = vec![(String::from("sw.cuda"), String::from("12.4"))];
    options.expect = Some(String::from("count == 1"));
    options.targets = Some(vec![String::from("sm_90")]);
    options.mask_style = Some(MaskStyle::Strict);
    options.helper = None::<PathBuf>;
    let loaded: Result<Config, Mistake> = options.load_config();
    let session: Session = Session::open(&options)?;
    let expected: Result<(), Error> = session.check_expectation();
    let mut rows = vec![json!([loaded?.has_targets(), expected.is_ok()])];

    let mut ask = |after: &str, changed: Result<(), Error>| -> Result<(), Error> {
        changed?;
        let tests = ["big", "sw.cuda >= 12.8"].map(Test::new);
        rows.push(json!({after: outcomes(session.batch(tests, false)?)}));
        Ok(())
    };
    ask("open", Ok(()))?;
    ask("set", session.set(&BTreeMap::from([("sw.cuda".into(), "13.0".into())])))?;
    write_machine("NVIDIA H200")?;
    ask("probe_again", session.probe_again())?;
    fs::write(&config, "define.big = 'memory >= 200GB'")?;
    ask("reload", session.reload())?;
    ask("unset", session.unset(&[String::from("sw.cuda")]))?;
    ask("configure", session.configure(Config::default().define("big", "cuda")))?;
    Ok(rows)
}
