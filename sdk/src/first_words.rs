//! The words of the first release. The list is complete, and never changes.

/// Whether requirements have had this word since the first release.
///
/// A configuration may not give such a word a meaning of its own. It may take any later word, which
/// it could have chosen before we did.
///
/// ```
/// assert!(hwpolicy_sdk::is_first_release_word("H100"));
/// assert!(!hwpolicy_sdk::is_first_release_word("idle"));
/// ```
pub fn is_first_release_word(word: &str) -> bool {
    let word = crate::fold(word);
    WORDS.split_ascii_whitespace().any(|listed| listed == word)
}

/// Each is [folded](crate::fold).
const WORDS: &str = "
    310b 310p 660m 680m 740m 760m 780m 8040s 8050s 8060s 840m 860m 880m 890m 910a 910b 910c 950 a10
    a100 a100x a10g a10m a16 a2 a30 a30x a310 a380 a40 a580 a750 a770 a800 ada ampere arch
    archaccunifiedregs atlas_a2 atlas_a3 atlas_a5 ax800 b100 b200 b300 b50 b570 b580 b60 b65 b70
    bf16 blackwell cc cdna cdna1 cdna2 cdna3 cdna4 cdna5 cluster_launch_control clusters
    cmpxwritessgpr count cp_async cpu cuda cvt_stochastic defaultremapxccvalue defaultscaleblocksize
    defaultwavefrontsize driver ds_load_tr16_b128 ds_load_tr4_b64 ds_load_tr6_b96 ds_load_tr8_b64
    ds_read_b64_tr_b16 ds_read_b64_tr_b4 ds_read_b64_tr_b8 ds_read_b96_tr_b6
    dsreadtransposeb6paddingbytes flex_140 flex_170 fp4 fp8 fp8_fnuz fp8_ocp free_memory gb10 gb200
    gb300 gfx1010 gfx1011 gfx1012 gfx1030 gfx1031 gfx1032 gfx1033 gfx1034 gfx1035 gfx1036 gfx1100
    gfx1101 gfx1102 gfx1103 gfx1150 gfx1151 gfx1152 gfx1153 gfx1200 gfx1201 gfx1250 gfx900 gfx906
    gfx908 gfx90a gfx942 gfx950 gh200 gp100 gt_1010 gt_1030 gtx_1050 gtx_1050_laptop gtx_1050_ti
    gtx_1050_ti_laptop gtx_1060 gtx_1060_laptop gtx_1070 gtx_1070_laptop gtx_1070_ti gtx_1080
    gtx_1080_laptop gtx_1080_ti gtx_1630 gtx_1650 gtx_1650_laptop gtx_1650_super gtx_1650_ti
    gtx_1650_ti_laptop gtx_1660 gtx_1660_super gtx_1660_ti gtx_1660_ti_laptop gv100 h100 h20 h200
    h800 hasacccd hasaccumoffset hasaddlshl hasatomicadd hasblockscaling16 hasblockscaling32
    hasbufferformatspecinsoffsetfield hasbufferoutofboundscheckoption hascodeobjectv3
    hascodeobjectv4 hascodeobjectv5 hasdirecttolds hasdsreadtransposeb16 hasdsreadtransposeb4
    hasdsreadtransposeb6 hasdsreadtransposeb8 hase4m3scale hase5m3scale hase8m0scale hasexpcnt
    hasexplicitnc hasexplicitscalarco hasexplicitscalarcoci hasexplicitvectorco
    hasexplicitvectorcoci hasexplicitvectorrevco hasexplicitvectorrevcoci hasexplicitvectorrevnc
    hasglobaloffset haslshlor hasmfma hasmfma_16x16x32_bf16 hasmfma_16x16x32_f16
    hasmfma_32x32x16_bf16 hasmfma_32x32x16_f16 hasmfma_bf16_16x16x16_1k hasmfma_bf16_16x16x8
    hasmfma_bf16_32x32x4 hasmfma_bf16_32x32x4_1k hasmfma_bf16_32x32x8_1k hasmfma_f64 hasmfma_f8f6f4
    hasmfma_fp8 hasmfma_scale_f8f6f4 hasnanoo haspermlanes16 haspermlanes32 hasprng hassmulhi
    hassplitwaitcounters hastdm hastensorcnt hasvgprindexing haswave32 haswave64 haswiderdirecttolds
    haswmma haswmma_32x16x128_f4 haswmma_bf16_16x16x16_bf16 haswmma_bf16_16x16x32_bf16
    haswmma_f16_16x16x128_f8 haswmma_f16_16x16x16_f16 haswmma_f16_16x16x32_f16
    haswmma_f16_16x16x64_f8 haswmma_f16_acc haswmma_f32_16x16x128_f8 haswmma_f32_16x16x16_f16
    haswmma_f32_16x16x16_f8 haswmma_f32_16x16x32_f16 haswmma_f32_16x16x4_f32 haswmma_f32_16x16x64_f8
    haswmma_f8f6f4 haswmma_scale16_32x16x128_f4 haswmma_scale16_f8f6f4 haswmma_scale_32x16x128_f4
    haswmma_scale_f8f6f4 hasworkgroupclusters hasxcc hasxnack hopper integrated k80 kepler l2 l20 l4
    l40 l40g l40s linked matrix_cores max_1100 max_1550 maxexpcnt maxldssize maxlgkmcnt
    maxpreloadedkernargs maxtensorcnt maxvmcnt maxwell memory mfma mi100 mi210 mi25 mi250 mi250x
    mi300a mi300x mi308 mi308x mi325 mi325x mi350x mi355 mi355x mi50 mi60 mma_block_scale model
    mp_21 mp_22 mp_31 musa mx150 mx230 mx250 mx330 mx350 mx450 mx550 mx570 npu nvidia_a2 orin p100
    p1000 p1000_laptop p2000 p2000_laptop p2200 p3000 p3200 p4 p40 p400 p4000 p4000_laptop p4200
    p5000 p5000_laptop p500_laptop p520 p5200 p6 p600 p6000 p600_laptop p620 packedworkitemids
    partiallyactivewavesize partition partitioned pascal pdl pg509_210 r9700 rdna rdna1 rdna2 rdna3
    rdna4 redux_f32 revision rocm rtx_1000_ada_laptop rtx_2000_ada rtx_2000_ada_laptop rtx_2000e_ada
    rtx_2050 rtx_2060 rtx_2060_laptop rtx_2060_super rtx_2070 rtx_2070_laptop rtx_2070_super
    rtx_2070_super_laptop rtx_2080 rtx_2080_laptop rtx_2080_super rtx_2080_super_laptop rtx_2080_ti
    rtx_3000 rtx_3000_ada_laptop rtx_3000_laptop rtx_3050 rtx_3050_a_laptop rtx_3050_laptop
    rtx_3050_ti_laptop rtx_3060 rtx_3060_laptop rtx_3060_ti rtx_3070 rtx_3070_laptop rtx_3070_ti
    rtx_3070_ti_laptop rtx_3080 rtx_3080_laptop rtx_3080_ti rtx_3080_ti_laptop rtx_3090 rtx_3090_ti
    rtx_3500_ada_laptop rtx_4000 rtx_4000_ada rtx_4000_ada_laptop rtx_4000_laptop rtx_4050_laptop
    rtx_4060 rtx_4060_laptop rtx_4060_ti rtx_4070 rtx_4070_laptop rtx_4070_super rtx_4070_ti
    rtx_4070_ti_super rtx_4080 rtx_4080_laptop rtx_4080_super rtx_4090 rtx_4090_d rtx_4090_laptop
    rtx_4500_ada rtx_5000 rtx_5000_ada rtx_5000_ada_laptop rtx_5000_laptop rtx_500_ada_laptop
    rtx_5050 rtx_5050_laptop rtx_5060 rtx_5060_laptop rtx_5060_ti rtx_5070 rtx_5070_laptop
    rtx_5070_ti rtx_5070_ti_laptop rtx_5080 rtx_5080_laptop rtx_5090 rtx_5090_d rtx_5090_laptop
    rtx_5880_ada rtx_6000 rtx_6000_ada rtx_6000d rtx_8000 rtx_a1000 rtx_a1000_laptop rtx_a2000
    rtx_a2000_laptop rtx_a3000_laptop rtx_a400 rtx_a4000 rtx_a4000_laptop rtx_a4000h rtx_a4500
    rtx_a4500_laptop rtx_a5000 rtx_a5000_laptop rtx_a500_laptop rtx_a5500 rtx_a5500_laptop rtx_a6000
    rtx_pro_1000_laptop rtx_pro_2000 rtx_pro_2000_laptop rtx_pro_3000_laptop rtx_pro_4000
    rtx_pro_4000_laptop rtx_pro_4500 rtx_pro_5000 rtx_pro_5000_laptop rtx_pro_500_laptop
    rtx_pro_6000 rtx_pro_6000d rx_5300 rx_5300m rx_5500 rx_5500_xt rx_5500m rx_5600 rx_5600_xt
    rx_5600m rx_5700 rx_5700_xt rx_5700m rx_6300 rx_6300m rx_6400 rx_6450m rx_6500 rx_6500_xt
    rx_6500m rx_6550m rx_6600 rx_6600_xt rx_6600m rx_6600s rx_6650_xt rx_6650m rx_6650m_xt rx_6700
    rx_6700_xt rx_6700m rx_6700s rx_6750_xt rx_6800 rx_6800_xt rx_6800m rx_6800s rx_6850m_xt
    rx_6900_xt rx_6950_xt rx_7400 rx_7600 rx_7600_xt rx_7600m rx_7600m_xt rx_7600s rx_7650_gre
    rx_7700 rx_7700_xt rx_7700s rx_7800_xt rx_7800m rx_7900_gre rx_7900_xt rx_7900_xtx rx_7900m
    rx_9060 rx_9060_xt rx_9070 rx_9070_gre rx_9070_xt s3000 s4000 s5000 s70 s80 s_barrier
    s_barrier_signal separatevscnt setmaxnreg shared_memory sm_100 sm_100a sm_100f sm_103 sm_103a
    sm_103f sm_107 sm_107a sm_107f sm_110 sm_110a sm_110f sm_120 sm_120a sm_120f sm_121 sm_121a
    sm_121f sm_37 sm_50 sm_52 sm_53 sm_60 sm_61 sm_62 sm_70 sm_72 sm_75 sm_80 sm_86 sm_87 sm_88
    sm_89 sm_90 sm_90a supportedisa supportedsource t10 t1000 t1000_laptop t1200_laptop t2000
    t2000_laptop t4 t400 t400e t4g t500 t550_laptop t600 t600_laptop tcgen05 tcgen05_i8 tegra_x1
    tegra_x2 tf32 thor titan_rtx titan_v titan_x titan_xp tma total turing tx1 tx2 unalignedsgprs
    unalignedvgprs units v100 v100s v520 v620 v710 v_add3_u32 v_dot2_f32_f16 v_dot2c_f32_f16
    v_dot4_i32_i8 v_dot4c_i32_i8 v_fma_f16 v_fma_f32 v_fma_mix_f32 v_fmac_f16 v_fmac_f32 v_mac_f16
    v_mac_f32 v_mad_mix_f32 v_mov_b64 v_pk_fma_f16 v_pk_fmac_f16 volta vr200 w5500 w5500m w5700
    w6300 w6300m w6400 w6500m w6600 w6600m w6800 w7400 w7500 w7600 w7700 w7800 w7900 w7900d
    waitcnt0disabled warp wave32 wave64 wgmma wmma workgroupidxviattmp xavier xpu
";
