//! AMD. Names with capitals, and instruction names, are rocRoller's.
//!
//! Where rocRoller's tables are wrong about the hardware, the cells follow the hardware;
//! docs/catalogue.md lists each place.

use std::borrow::Cow;

use super::{NONE, UNSURE, Vendor, arch};

const N: i32 = NONE;
const U: i32 = UNSURE;

#[rustfmt::skip]
pub const VENDOR: Vendor = Vendor {
    id: "amd",
    platform: "rocm",
    pci_vendor: "1002",
    brands: &["amd", "ati", "radeon", "instinct"],
    series: &["rx", "mi"],
    chips: &[
        ("vega10", "gfx900"), ("vega20", "gfx906"), ("arcturus", "gfx908"), ("aldebaran", "gfx90a"),
        ("aquavanjaram", ""), ("navi10", "gfx1010"), ("navi12", "gfx1011"), ("navi14", "gfx1012"),
        ("navi21", "gfx1030"), ("navi22", "gfx1031"), ("navi23", "gfx1032"), ("navi24", "gfx1034"),
        ("navi31", "gfx1100"), ("navi32", "gfx1101"), ("navi33", "gfx1102"), ("navi44", "gfx1200"),
        ("navi48", "gfx1201"),
    ],
    aliases: Cow::Borrowed(&[("mi308", "mi308x"), ("mi325", "mi325x"), ("mi355", "mi355x")]),
    arch_prefix: "gfx",
    archs: &[
        // name, column, families, wavefront, local memory KiB
        arch("gfx900", 0, "", 64, 64),
        arch("gfx906", 1, "", 64, 64),
        arch("gfx908", 2, "cdna cdna1", 64, 64),
        arch("gfx90a", 3, "cdna cdna2", 64, 64),
        arch("gfx942", 4, "cdna cdna3", 64, 64),
        arch("gfx950", 5, "cdna cdna4", 64, 160),
        arch("gfx1010", 6, "rdna rdna1", 32, 64),
        arch("gfx1011", 7, "rdna rdna1", 32, 64),
        arch("gfx1012", 7, "rdna rdna1", 32, 64),
        arch("gfx1030", 8, "rdna rdna2", 32, 64),
        arch("gfx1031", 8, "rdna rdna2", 32, 64),
        arch("gfx1032", 8, "rdna rdna2", 32, 64),
        arch("gfx1033", 8, "rdna rdna2", 32, 64),
        arch("gfx1034", 8, "rdna rdna2", 32, 64),
        arch("gfx1035", 8, "rdna rdna2", 32, 64),
        arch("gfx1036", 8, "rdna rdna2", 32, 64),
        arch("gfx1100", 9, "rdna rdna3", 32, 64),
        arch("gfx1101", 9, "rdna rdna3", 32, 64),
        arch("gfx1102", 9, "rdna rdna3", 32, 64),
        arch("gfx1103", 9, "rdna rdna3", 32, 64),
        arch("gfx1150", 9, "rdna rdna3", 32, 64),
        arch("gfx1151", 9, "rdna rdna3", 32, 64),
        arch("gfx1152", 9, "rdna rdna3", 32, 64),
        arch("gfx1153", 9, "rdna rdna3", 32, 64),
        arch("gfx1200", 10, "rdna rdna4", 32, 64),
        arch("gfx1201", 10, "rdna rdna4", 32, 64),
        arch("gfx1250", 11, "cdna cdna5", 32, 320),
    ],
    features: &[
        // Columns: 900, 906, 908, 90a, 942, 950, 1010, 1011 and 1012, 103x, 11xx, 120x, 1250
        ("matrix_cores bf16",                              "..YYYY...YYY"),
        ("tf32",                                           "....Y......?"),
        ("fp8",                                            "....YY....YY"),
        ("fp8_ocp",                                        ".....Y....Y?"),
        ("fp8_fnuz",                                       "....Y......?"),
        ("fp4",                                            ".....Y.....Y"),
        ("wave32 HasWave32",                               "......YYYYYY"),
        ("wave64 HasWave64",                               "YYYYYYYYYYY."),
        ("mfma HasMFMA HasAccCD",                          "..YYYY......"),
        ("wmma HasWMMA",                                   ".........YYY"),
        ("ArchAccUnifiedRegs HasAccumOffset HasMFMA_f64",  "...YYY......"),
        ("HasMFMA_bf16_16x16x16_1k HasMFMA_bf16_32x32x4_1k HasMFMA_bf16_32x32x8_1k", "...YYY......"),
        ("HasMFMA_bf16_16x16x8 HasMFMA_bf16_32x32x4",      "..YY........"),
        ("HasMFMA_fp8",                                    "....YY......"),
        ("HasMFMA_16x16x32_bf16 HasMFMA_16x16x32_f16 HasMFMA_32x32x16_bf16 HasMFMA_32x32x16_f16 \
          HasMFMA_f8f6f4 HasMFMA_scale_f8f6f4 HasPermLanes32 HasWiderDirectToLds HasPRNG \
          ds_read_b64_tr_b16 ds_read_b64_tr_b4 ds_read_b64_tr_b8 ds_read_b96_tr_b6", ".....Y......"),
        ("HasExplicitScalarCO HasExplicitScalarCOCI HasSplitWaitCounters HasWMMA_F16_ACC \
          s_barrier_signal",                               "..........YY"),
        ("HasWMMA_bf16_16x16x16_bf16 HasWMMA_f16_16x16x16_f16 HasWMMA_f32_16x16x16_f16 \
          HasWMMA_f32_16x16x16_f8",                        "..........Y."),
        ("CMPXWritesSGPR",                                 "??YYYY...?.Y"),
        ("Waitcnt0Disabled",                               "??YYYY...?.."),
        ("HasAddLshl HasExplicitVectorCO HasExplicitVectorRevCO HasGlobalOffset HasLshlOr HasSMulHi \
          v_add3_u32 v_fma_f16 v_fma_f32 v_pk_fma_f16",    "YYYYYYYYYYYY"),
        ("v_fma_mix_f32 v_fmac_f32",                       ".YYYYYYYYYYY"),
        ("v_mad_mix_f32",                                  "Y..........."),
        ("HasAtomicAdd",                                   "..YYYY...YYY"),
        ("HasBlockScaling32 HasE8M0Scale HasXCC",          ".....Y.....Y"),
        ("HasBufferOutOfBoundsCheckOption WorkgroupIdxViaTTMP", ".........?YY"),
        ("HasCodeObjectV4 HasCodeObjectV5 SupportedISA SupportedSource", "??YYYY?YY?YY"),
        ("HasDirectToLds",                                 "YYYYYYYYY..."),
        ("HasDSReadTransposeB16 HasDSReadTransposeB4 HasDSReadTransposeB6 HasDSReadTransposeB8 \
          HasPermLanes16",                                 ".....Y.....Y"),
        ("HasExpcnt",                                      "YYYYYYYYYYY."),
        ("v_dot2_f32_f16",                                 ".YYYYY.YYYY."),
        ("v_dot4_i32_i8",                                  ".YYYYY.YYYYY"),
        ("HasExplicitNC HasExplicitVectorCOCI HasExplicitVectorRevCOCI HasExplicitVectorRevNC", "......YYYYYY"),
        ("HasNaNoo",                                       "....Y......."),
        ("PackedWorkitemIDs",                              "...YYY...?YY"),
        ("s_barrier",                                      "YYYYYYYYYY.."),
        ("SeparateVscnt",                                  "......YYYY??"),
        ("UnalignedVGPRs",                                 "YYY...YYYYY."),
        ("v_dot2c_f32_f16",                                "..YYYY.YYY.."),
        ("v_dot4c_i32_i8",                                 "..YYYY.YY..."),
        ("v_mac_f16",                                      "YYYYYY......"),
        ("v_mac_f32",                                      "YYYY..YY...."),
        ("v_mov_b64",                                      "....YY.....Y"),
        ("HasBufferFormatSpecInSOffsetField",              "..........?Y"),
        ("HasBlockScaling16 HasE4M3Scale HasE5M3Scale HasTDM HasTensorcnt HasVGPRIndexing \
          HasWMMA_32x16x128_f4 HasWMMA_bf16_16x16x32_bf16 HasWMMA_f16_16x16x128_f8 \
          HasWMMA_f16_16x16x32_f16 HasWMMA_f16_16x16x64_f8 HasWMMA_f32_16x16x128_f8 \
          HasWMMA_f32_16x16x32_f16 HasWMMA_f32_16x16x4_f32 HasWMMA_f32_16x16x64_f8 HasWMMA_f8f6f4 \
          HasWMMA_scale16_32x16x128_f4 HasWMMA_scale16_f8f6f4 HasWMMA_scale_32x16x128_f4 \
          HasWMMA_scale_f8f6f4 HasWorkgroupClusters ds_load_tr16_b128 ds_load_tr4_b64 \
          ds_load_tr6_b96 ds_load_tr8_b64",                "...........Y"),
        ("HasCodeObjectV3 UnalignedSGPRs v_fmac_f16 v_pk_fmac_f16", "............"),
    ],
    numbers: &[
        ("DefaultWavefrontSize",          &[64, 64, 64, 64, 64, 64, 32, 32, 32, 32, 32, 32]),
        ("MaxLdsSize",                    &[65536, 65536, 65536, 65536, 65536, 163840, 65536, 65536, 65536, 65536, 65536, 327680]),
        ("MaxVmcnt",                      &[U, U, 63, 63, 63, 63, U, 63, 63, U, 63, 63]),
        ("MaxExpcnt",                     &[U, U, 7, 7, 7, 7, U, 7, 7, U, 7, 7]),
        ("MaxLgkmcnt",                    &[U, U, 15, 15, 15, 15, U, 15, 15, U, 31, 31]),
        ("DefaultScaleBlockSize",         &[N, N, N, N, N, 32, N, N, N, N, N, 32]),
        ("DefaultRemapXCCValue",          &[N, N, N, N, N, 8, N, N, N, N, N, 8]),
        ("DSReadTransposeB6PaddingBytes", &[N, N, N, N, N, 4, N, N, N, N, N, N]),
        ("MaxPreloadedKernargs",          &[N, N, N, U, 16, U, N, N, N, N, N, 32]),
        ("MaxTensorcnt",                  &[N, N, N, N, N, N, N, N, N, N, N, 63]),
        ("PartiallyActiveWaveSize",       &[N, N, N, N, N, N, N, N, N, N, N, 16]),
    ],
    parts: super::amd_parts::PARTS,
};
