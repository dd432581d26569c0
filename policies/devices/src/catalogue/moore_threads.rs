//! Moore Threads. The features of its architectures are unconfirmed.

use std::borrow::Cow;

use super::{Arch, Vendor, part};

#[rustfmt::skip]
pub const VENDOR: Vendor = Vendor {
    id: "moorethreads",
    platform: "musa",
    pci_vendor: "1ed5",
    brands: &["mtt", "moorethreads", "mthreads", "moore"],
    series: &[],
    chips: &[],
    aliases: Cow::Borrowed(&[]),
    arch_prefix: "mp_",
    archs: &[Arch::unconfirmed("mp_21"), Arch::unconfirmed("mp_22"), Arch::unconfirmed("mp_31")],
    features: &[],
    numbers: &[],
    parts: &[
        // model, architecture, variant, MiB, units, PCI device ids
        part("s70", "", "", 0, 0, "0202"),
        part("s80", "mp_21", "", 0, 0, "0201"),
        part("s3000", "", "", 0, 0, "0222"),
        part("s4000", "mp_22", "", 0, 0, "0323 0327 0328"),
        part("s5000", "mp_31", "", 81837, 0, ""),
    ],
};
