//! Random machines, configurations and requests.

use fastrand::Rng;
use hwpolicy::Test;
use itertools::Itertools;
use serde::Serialize;
use serde_json::{Value, json};

use crate::sandbox::with_rogue;
use crate::support::{Scratch, random_requirement};

const PRODUCTS: &[(&str, &str)] = &[
    ("cuda", "NVIDIA H100 80GB HBM3"),
    ("cuda", "NVIDIA L4"),
    ("cuda", "NVIDIA B200"),
    ("cuda", "Engineering Sample"),
    ("rocm", "AMD Instinct MI300X"),
];

const CONDITIONS: &[&str] = &[
    "cuda",
    "rocm",
    "cpu",
    "H100",
    "B200",
    "fp8",
    "big",
    "cc >= 9.0",
    "memory >= 80GB",
    "free_memory >= 10GB",
    "count >= 2",
    "count >= 30",
    "total >= 3",
    "linked >= 2",
    "linked >= 8",
    "sw.cuda >= 12.8",
    "sw.torch >= 2",
    "acme.burned_in",
];

/// A typo, and conditions on which the rogue plugin misbehaves as [`CONFIG`] says.
const RARE_CONDITIONS: &[&str] =
    &["flash_attention_3", "units >= 1", "warp == 32", "bf16", "tf32", "wave64", "mfma"];

const CONFIG: &str = "
define.big = 'memory >= 80GB and count >= 2'
set.sw.cuda = 12.8
set_on.0.acme.burn_in = 'passed'

[[policy]]
path = 'quarantine.wasm'
settings = { uuids = ['GPU-1', 'GPU-40'], reserved = { B200 = 'owner' } }

[[policy]]
path = 'rogue.wasm'
limits = { fuel = 10_000_000, memory_mib = 8 }
settings.withhold = [3]

[policy.settings.when]
units = 'panic'
warp = 'veto'
bf16 = 'withhold-ghost'
tf32 = 'grow'
wave64 = 'ghost'
mfma = 'leak'
hopper = 'loop'
";

/// One more would make the engine give up on the plugin, which is the exception to the rule.
const LOOPS: usize = 4;

/// What a batch on the command line has in common.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Context {
    pub labels: Vec<&'static str>,
    pub leading: bool,
    pub among: Option<Vec<u32>>,
}

/// It serialises as a test for `serve`.
#[derive(Clone, Debug, Serialize)]
pub struct Request {
    pub needs: String,
    #[serde(flatten)]
    pub context: Context,
}

impl Request {
    pub fn test(&self) -> Test {
        let mut test = Test::new(&self.needs);
        for &label in &self.context.labels {
            test = test.label(label);
        }
        if self.context.leading {
            test = test.leading();
        }
        match &self.context.among {
            Some(devices) => test.among(devices.as_slice()),
            None => test,
        }
    }
}

/// A folder with both plugins, their configuration, and a machine of this many devices.
pub fn project(rng: &mut Rng, device_count: u32) -> Scratch {
    let mut machine = json!({"devices": devices(rng, device_count)});
    if rng.u8(..3) == 0 {
        machine["faults"] = json!([{"platform": "rocm", "message": "GPU 7 is lost"}]);
    }
    if device_count < 72 && rng.bool() {
        machine["env"] = json!({"CUDA_VISIBLE_DEVICES": "2,0,1,5,4"});
    }
    with_rogue().plugin("quarantine").config(CONFIG).machine(machine)
}

/// Alike devices come in runs, and each eight are linked.
fn devices(rng: &mut Rng, count: u32) -> Vec<Value> {
    let mut devices = Vec::new();
    let mut product = PRODUCTS[0];
    for index in 0..count {
        if rng.u8(..8) == 0 {
            product = *rng.choice(PRODUCTS).unwrap();
        }
        let links = (0..count).filter(|&other| other != index && other / 8 == index / 8);
        devices.push(json!({
            "platform": product.0,
            "name": product.1,
            "uuid": format!("GPU-{index}"),
            "free_memory_mib": rng.u32(5_000..20_000),
            "links": links.collect_vec(),
            "facts": {"remap_failed": index % 9 == 4},
        }));
    }
    devices
}

pub fn requests(rng: &mut Rng, count: usize, device_count: u32) -> Vec<Request> {
    let some_devices = (0..device_count).filter(|_| rng.bool()).collect();
    let context =
        |labels: &[&'static str], leading, among| Context { labels: labels.into(), leading, among };
    let contexts = [
        context(&[], false, None),
        context(&[], false, None),
        context(&[], true, None),
        context(&["owner"], rng.bool(), None),
        context(&["nightly", "veto"], rng.bool(), None),
        context(&[], rng.bool(), Some(some_devices)),
    ];
    let mut requests = Vec::new();
    for _ in 0..count {
        let context = rng.choice(&contexts).unwrap().clone();
        requests.push(Request { needs: random_requirement(rng, 2, condition), context });
    }
    for _ in 0..LOOPS {
        requests[rng.usize(..count)].needs = "hopper".into();
    }
    requests[rng.usize(..count)].context.among = Some(vec![device_count]);
    requests
}

fn condition(rng: &mut Rng) -> &'static str {
    let choices = if rng.u8(..12) == 0 { RARE_CONDITIONS } else { CONDITIONS };
    rng.choice(choices).unwrap()
}

/// The requests in their order, cut into batches of any size from one to all.
pub fn batches<'r>(rng: &mut Rng, mut requests: &'r [Request]) -> Vec<&'r [Request]> {
    let mut batches = Vec::new();
    while !requests.is_empty() {
        let most = *rng.choice(&[3, 40, requests.len()]).unwrap();
        let (batch, rest) = requests.split_at(rng.usize(1..=most.min(requests.len())));
        batches.push(batch);
        requests = rest;
    }
    batches
}
