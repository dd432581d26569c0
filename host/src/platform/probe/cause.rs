//! The kinds of trouble for which `doctor` has advice.
//!
//! A snapshot keeps a fault or a note as text alone, and `doctor` must give the same advice for a
//! snapshot as for the live machine. So each cause has fixed words. A probe puts them in its message,
//! and [`Cause::named_in`] reads them back. Stored snapshots hold these words: do not change them.

use std::fmt;

macro_rules! declare_causes {
    ($($(#[$doc:meta])* $variant:ident = $words:literal,)+) => {
        /// Why a driver or a device does not work, or is not seen.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Cause {
            $($(#[$doc])* $variant,)+
        }

        impl Cause {
            const ALL: &[Self] = &[$(Self::$variant),+];

            /// How a message says it.
            pub fn words(self) -> &'static str {
                match self {
                    $(Self::$variant => $words,)+
                }
            }
        }
    };
}

// A message can name two causes. The advice is for the one that comes first here.
declare_causes! {
    BadCollectorFile = "its collector's file cannot be used",
    BadPositions = "its visibility variable is no list of these devices' positions",
    BadModules = "HABANA_VISIBLE_MODULES is no list of these cards' module ids",
    IntelMac = "this Mac has an Intel CPU, and its GPU is not probed",
    NeedsLinux = "probing needs Linux",
    ChipNotOffered = "its node under /dev is not offered to this process",
    DeviceDisabled = "the driver has disabled it",
    VersionsDiffer = "driver and library versions differ",
    DriverTooOld = "the driver is too old for the library",
    DriverTooNew = "the driver is too new for the library",
    /// NVML gives one error code for both.
    ModuleNotLoadedOrStub = "the kernel module is not loaded, or the library is a build stub",
    ModuleNotLoaded = "the kernel module is not loaded",
    BuildStub = "libcuda is a build stub",
    /// The PCI bus has the devices, but this process has no library or device node for them.
    DriverNotOffered = "no driver is offered to this process",
    NoDriverBound = "the vendor's kernel driver is not bound",
    NotListed = "its driver does not list it",
    NoLibraryForNode = "the driver's libraries are not on the loader's path",
    WslHasNoKfd = "under WSL it has no KFD to be read",
    LoaderFoundNothing = "the loader found no driver or no GPU",
    CudaMissing = "libcuda.so.1 is not on the loader's path",
    FabricNotReady = "the system is not ready; is the fabric manager running?",
    SwitchWithoutLinks = "the PCI bus has an NVSwitch, but no two GPUs are linked",
    CudaUnknownError = "cuInit gave 999",
    UnknownDriverError = "unknown driver error",
    /// The vendor's library refuses this user.
    NoPermission = "no permission to use the driver",
    /// A node under `/dev` refuses this user.
    NodeDenied = "permission denied",
    KfdNotOffered = "/dev/kfd is not offered to this process",
    BadGfxOverride = "the runtime needs three numbers such as 10.3.0",
    NoMigInstances = "is in MIG mode and has no instances",
    /// CUDA numbers unlike GPUs fastest first, so their order may not be the PCI bus's.
    GpusDiffer = "the GPUs differ",
    NumberPastLostGpu = "CUDA_VISIBLE_DEVICES numbers it past a lost GPU, which CUDA may not count",
    MaskEntryIsNoNumber = "ZE_AFFINITY_MASK has an entry that is no number, on which the driver fails",
    BadSelector = "ONEAPI_DEVICE_SELECTOR is not of the form `level_zero:0,1`, so SYCL fails",
    DeviceInUse = "the device is in use",
    NoAnswer = "the driver did not answer",
    GpuLost = "the GPU is lost",
    DeviceLost = "the device is lost",
    NeedsReset = "the GPU needs a reset",
    LibraryNotLoaded = "could not be loaded",
    LibraryLacksFunction = "the library has no",
    LibraryMiscounts = "the library reports",
    LibraryCrashed = "the driver's library crashed the probe",
    CudaCannotStart = "CUDA cannot start",
}

/// How `nvidia-smi` and `rocminfo` say some of the causes. An imported fault is in the tool's words.
const TOOLS_WORDS: &[(&str, Cause)] = &[
    ("Driver/library version mismatch", Cause::VersionsDiffer),
    ("GPU is lost", Cause::GpuLost),
    ("Permission denied", Cause::NodeDenied),
];

impl Cause {
    /// The causes that the message of a fault or a note names, the most telling first.
    pub fn named_in(message: &str) -> Vec<Self> {
        let mut causes = Vec::new();
        for &cause in Self::ALL {
            if message.contains(cause.words()) {
                causes.push(cause);
            }
        }
        for &(words, cause) in TOOLS_WORDS {
            if message.contains(words) {
                causes.push(cause);
            }
        }
        causes
    }

    /// The advice that holds on every platform. A vendor's own is tried first.
    pub fn common_remedy(self) -> Option<&'static str> {
        let advice = match self {
            Self::NoAnswer => {
                "look in `dmesg` for a hung driver; if it is only slow, raise HWPOLICY_PROBE_SECONDS"
            }
            Self::GpuLost | Self::DeviceLost | Self::NotListed => {
                "look in `dmesg`, then reset the device or reboot"
            }
            Self::NoDriverBound => {
                "load the vendor's kernel module, and look in `dmesg` for why it did not take the device"
            }
            Self::NoLibraryForNode => {
                "install the driver's libraries, or add their folder to LD_LIBRARY_PATH"
            }
            Self::BadCollectorFile => {
                "see that the site's collector is running, and look in its log"
            }
            Self::NeedsLinux => {
                "set HWPOLICY_MACHINE to what this machine has: a short form such as `RTX-4090` or \
                 `cpu`, or a snapshot from `hwpolicy snapshot --from nvidia-smi`"
            }
            Self::NeedsReset => "reset the device or reboot",
            Self::LibraryNotLoaded
            | Self::LibraryLacksFunction
            | Self::LibraryMiscounts
            | Self::LibraryCrashed => {
                "reinstall the driver's libraries, and check LD_LIBRARY_PATH for a stray copy"
            }
            _ => return None,
        };
        Some(advice)
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.words())
    }
}
