//! Huawei Ascend. A model is a series, whose chips differ in memory and cores.

use std::borrow::Cow;

use super::{Vendor, part};

#[rustfmt::skip]
pub const VENDOR: Vendor = Vendor {
    id: "huawei",
    platform: "npu",
    pci_vendor: "19e5",
    brands: &["huawei", "ascend"],
    series: &["atlas"],
    chips: &[],
    aliases: Cow::Borrowed(&[("atlas-a2", "910b"), ("atlas-a3", "910c"), ("atlas-a5", "950")]),
    arch_prefix: "",
    archs: &[],
    features: &[],
    numbers: &[],
    parts: &[
        // model, architecture, variant, MiB, units, PCI device ids
        part("310b", "", "", 0, 0, ""),
        part("310p", "", "", 0, 0, ""),
        part("910a", "", "", 0, 0, ""),
        part("910b", "", "", 0, 0, ""),
        part("910c", "", "", 0, 0, ""),
        part("950", "", "", 0, 0, ""),
    ],
};
