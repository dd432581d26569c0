//! Intel. A device is one tile, and its units are EUs.

use std::borrow::Cow;

use super::{Vendor, arch, part};

#[rustfmt::skip]
pub const VENDOR: Vendor = Vendor {
    id: "intel",
    platform: "xpu",
    pci_vendor: "8086",
    brands: &["intel", "arc", "gaudi", "habana"],
    series: &["flex", "hl"],
    chips: &[("dg2", ""), ("atsm", ""), ("battlemage", ""), ("pontevecchio", "")],
    aliases: Cow::Borrowed(&[]),
    arch_prefix: "",
    archs: &[
        // name, column, families, no single sub-group size, local memory KiB
        arch("xe-hpg", 0, "", 0, 64),
        arch("xe-hpc", 1, "", 0, 128),
        arch("xe2", 1, "", 0, 128),
    ],
    features: &[
        // Columns: Xe-HPG, Xe-HPC and Xe2
        ("matrix_cores bf16 wave32", "YY"),
        ("tf32",                     ".Y"),
        ("wave64",                   ".."),
    ],
    numbers: &[],
    parts: &[
        // model, architecture, variant, MiB, units, PCI device ids
        part("a310", "xe-hpg", "", 0, 0, "56a6"),
        part("a380", "xe-hpg", "", 0, 0, "56a5"),
        part("a580", "xe-hpg", "", 0, 0, "56a2"),
        part("a750", "xe-hpg", "", 0, 0, "56a1"),
        part("a770", "xe-hpg", "", 0, 0, "56a0"),
        part("flex-140", "xe-hpg", "", 0, 0, "56c1"),
        part("flex-170", "xe-hpg", "", 0, 0, "56c0"),
        part("b570", "xe2", "", 0, 0, "e20c"),
        part("b580", "xe2", "", 0, 160, "e20b"),
        part("b50", "xe2", "", 0, 0, "e212"),
        part("b60", "xe2", "", 0, 160, "e211"),
        part("b65", "xe2", "", 0, 0, "e222"),
        part("b70", "xe2", "", 0, 256, "e223"),
        part("max-1100", "xe-hpc", "", 49136, 448, "0bd9 0bda 0bdb"),
        part("max-1550", "xe-hpc", "/128gb", 65536, 0, "0bd5 0bd6"),
    ],
};
