#![no_main]

use std::sync::LazyLock;

use hwpolicy::{Device, Machine, Platform};

const VARIABLES: [&str; 8] = [
    "CUDA_VISIBLE_DEVICES",
    "ROCR_VISIBLE_DEVICES",
    "HIP_VISIBLE_DEVICES",
    "ZE_AFFINITY_MASK",
    "ASCEND_RT_VISIBLE_DEVICES",
    "MUSA_VISIBLE_DEVICES",
    "TPU_VISIBLE_CHIPS",
    "HABANA_VISIBLE_MODULES",
];

static MACHINE: LazyLock<Machine> = LazyLock::new(|| {
    let mut machine = Machine::default();
    for (&platform, at) in
        Platform::ALL.iter().flat_map(|platform| (0..4).map(move |at| (platform, at)))
    {
        let mut device = Device::new(platform);
        device.uuid = Some(format!("GPU-a{at}"));
        device.pci_address = Some(format!("card {}", at / 2));
        machine.devices.push(device);
    }
    machine
});

libfuzzer_sys::fuzz_target!(|text: &str| {
    let mut machine = MACHINE.clone();
    machine.env.extend(
        VARIABLES
            .iter()
            .zip(text.split(';').cycle())
            .map(|(variable, value)| (variable.to_string(), value.into())),
    );
    machine.env.extend(
        text.contains('.').then(|| ("ZE_FLAT_DEVICE_HIERARCHY".into(), "COMPOSITE".into())),
    );
    let mut visible = machine.visible();
    machine.env.extend(machine.mask(&visible).unwrap());
    let mut again = machine.visible();
    visible.sort_unstable();
    again.sort_unstable();
    assert!(visible == again && visible.is_sorted_by(|a, b| a < b));
});
