//! NVIDIA. A device has a feature when ptxas accepts it for any target that the device can run.

use std::borrow::Cow;

use super::{Vendor, arch};

#[rustfmt::skip]
pub const VENDOR: Vendor = Vendor {
    id: "nvidia",
    platform: "cuda",
    pci_vendor: "10de",
    brands: &["nvidia", "tesla", "quadro", "geforce", "grid", "jetson", "agx", "hgx", "dgx", "nvgpu"],
    series: &["rtx", "gtx", "titan", "tegra"],
    chips: &[
        ("gp100", "sm_60"), ("gp10", "sm_61"), ("gv100", "sm_70"), ("tu10", "sm_75"), ("tu11", "sm_75"),
        ("ga100", "sm_80"), ("ga10b", "sm_87"), ("ga10", "sm_86"), ("pg506", "sm_80"), ("pg509", "sm_80"),
        ("ad10", "sm_89"), ("gh100", "sm_90"), ("gb100", "sm_100"), ("gb102", "sm_100"), ("gb110", "sm_103"),
        ("gb20b", "sm_121"), ("gb202", "sm_120"), ("gb203", "sm_120"), ("gb205", "sm_120"),
        ("gb206", "sm_120"), ("gb207", "sm_120"),
    ],
    aliases: Cow::Borrowed(&[("nvidia-a2", "a2"), ("pg509-210", "a100"), ("tx1", "tegra-x1"), ("tx2", "tegra-x2")]),
    arch_prefix: "sm_",
    archs: &[
        // name, column, families, warp, shared KiB
        arch("sm_37", 0, "kepler", 32, 48),
        arch("sm_50", 0, "maxwell", 32, 48),
        arch("sm_52", 0, "maxwell", 32, 48),
        arch("sm_53", 0, "maxwell", 32, 48),
        arch("sm_60", 0, "pascal", 32, 48),
        arch("sm_61", 0, "pascal", 32, 48),
        arch("sm_62", 0, "pascal", 32, 48),
        arch("sm_70", 1, "volta", 32, 96),
        arch("sm_72", 1, "volta", 32, 96),
        arch("sm_75", 1, "turing", 32, 64),
        arch("sm_80", 2, "ampere", 32, 163),
        arch("sm_86", 2, "ampere", 32, 99),
        arch("sm_87", 2, "ampere", 32, 163),
        arch("sm_88", 2, "ampere", 32, 99),
        arch("sm_89", 3, "ada", 32, 99),
        arch("sm_90", 4, "hopper", 32, 227),
        arch("sm_100", 5, "", 32, 227),
        arch("sm_103", 6, "", 32, 227),
        arch("sm_107", 6, "", 32, 227),
        arch("sm_110", 7, "", 32, 227),
        arch("sm_120", 8, "", 32, 99),
        arch("sm_121", 8, "", 32, 99),
    ],
    features: &[
        // Columns: up to 62, 70 to 75, 80 to 88, 89, 90, 100, 103 and 107, 110, 120 and 121
        ("wave32",                     "YYYYYYYYY"),
        ("wave64 fp8_fnuz",            "........."),
        ("matrix_cores",               ".YYYYYYYY"),
        ("bf16 tf32 cp_async",         "..YYYYYYY"),
        ("fp8 fp8_ocp",                "...YYYYYY"),
        ("tma clusters pdl setmaxnreg", "....YYYYY"),
        ("cluster_launch_control fp4", ".....YYYY"),
        ("wgmma",                      "....Y...."),
        ("tcgen05",                    ".....YYY."),
        ("tcgen05_i8",                 ".....Y.Y."),
        ("mma_block_scale",            "........Y"),
        ("redux_f32 cvt_stochastic",   ".....YY.."),
    ],
    numbers: &[],
    parts: super::nvidia_parts::PARTS,
};
