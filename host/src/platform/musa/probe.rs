//! Lists Moore Threads' GPUs through MTML.

mod api;

use crate::machine::{Device, Platform};
use crate::platform::probe::bus::Function;
use crate::platform::probe::cause::Cause;
use crate::platform::probe::error::{CallError, ProbeError};
use crate::platform::probe::ffi::{Handle, plausible_count, read_text};
use crate::platform::probe::library::Library;
use crate::platform::probe::links::{self, Unlinked};
use crate::platform::probe::readings::{Readings, lost_device};
use crate::platform::probe::report::{self, Report};
use crate::platform::probe::{Context, Driver};
use api::Mtml;

const PCI_VENDOR: u32 = 0x1ed5;
/// The most MTLinks of one GPU that we follow, whatever the library says.
const MAX_LINKS: u32 = 64;

pub const DRIVER: Driver = Driver {
    libraries: &["libmtml.so.2", "libmtml.so"],
    libraries_elsewhere: &["mtml.dll"],
    obeys: &["MUSA_VISIBLE_DEVICES"],
    sysfs: &[],
    device_node: "dev/mtgpu.0",
    node_prefix: Some("mtgpu."),
    rivals: &[],
    is_for_macos: false,
    is_accelerator,
    read,
    remedy,
};

fn is_accelerator(function: &Function) -> bool {
    function.vendor == PCI_VENDOR && function.displays_or_computes()
}

fn remedy(cause: Cause) -> Option<&'static str> {
    let advice = match cause {
        Cause::DriverNotOffered => {
            "install the MUSA driver and MTML; in a container, set MTHREADS_VISIBLE_DEVICES"
        }
        Cause::ModuleNotLoaded => "run `modprobe mtgpu`, and look in `dmesg` if that fails",
        Cause::DriverTooOld | Cause::DriverTooNew => "install the driver and MTML from one release",
        Cause::NoPermission => "join the groups `render` and `video`",
        _ => return None,
    };
    Some(advice)
}

/// A GPU and the GPUs at the far ends of its MTLinks, all by UUID. `None` is unknown.
#[derive(Default)]
struct Endpoint {
    uuid: Option<String>,
    peers: Option<Vec<String>>,
}

impl Endpoint {
    fn is_linked_to(&self, other: &Self) -> Option<bool> {
        Some(self.peers.as_ref()?.contains(other.uuid.as_ref()?))
    }
}

fn read(context: &Context<'_>) -> Result<Report, ProbeError> {
    let Some(library) = Library::open(DRIVER.libraries)? else {
        return Ok(Report::default());
    };
    let mtml = Mtml(library);
    let library = match mtml.init() {
        Ok(library) => library,
        Err(error) if error.is_any_of(&[api::DRIVER_NOT_LOADED]) => return Ok(Report::idle(error)),
        Err(error) => return Ok(DRIVER.report_of_failed_start(error, context)),
    };
    let report = mtml.report(library);
    // A child is about to end, and so need not tidy up.
    if !context.is_child {
        mtml.shutdown(library).ok();
    }
    report
}

impl Mtml {
    fn report(&self, library: Handle) -> Result<Report, ProbeError> {
        let mut report = Report { driver: self.version(library), ..Report::default() };
        let count = plausible_count(self.count(library)?)?;
        if count == 0 {
            report.idle = Some("the driver lists no GPU".into());
        }
        let mut found = Vec::new();
        for index in 0..count {
            match self.gpu(library, index) {
                Ok(gpu) => found.push(self.device(gpu)),
                Err(error) => {
                    let device = lost_device(Platform::Musa, error);
                    found.push(Unlinked { device, endpoint: Endpoint::default() });
                }
            }
        }
        report.devices = links::with_links(&found, Endpoint::is_linked_to);
        Ok(report)
    }

    fn version(&self, library: Handle) -> Option<String> {
        let system = self.system(library).ok()?;
        read_text(|version, length| self.driver_version(system, version, length)).ok()?
    }

    fn device(&self, gpu: Handle) -> Unlinked<Endpoint> {
        let mut readings = Readings::new(&api::CODES);
        let mut device = Device::new(Platform::Musa);
        device.name = readings.essential(self.name_of(gpu)).flatten();
        device.uuid = readings.essential(self.uuid_of(gpu)).flatten();
        if let Some(pci) = readings.answer(self.pci(gpu)) {
            device.pci_address = Some(report::pci_address(pci.domain, pci.bus, pci.device, 0));
            let (high, low) = (pci.ids >> 16, pci.ids & 0xffff);
            let device_id = if low == PCI_VENDOR { high } else { low };
            device.pci_id = report::pci_id(PCI_VENDOR, device_id);
            if pci.max_width > 0 {
                readings.facts.set("pcie_width", i64::from(pci.width));
                readings.facts.set("pcie_max_width", i64::from(pci.max_width));
            }
        }
        if let Some(memory) = readings.essential(self.memory(gpu)) {
            let total = readings.essential(self.total_bytes(memory));
            let used = readings.answer(self.used_bytes(memory));
            device.memory_mib = total.and_then(report::mib);
            if let (Some(total), Some(used)) = (total, used) {
                device.free_memory_mib = report::mib(total.saturating_sub(used));
            }
            self.read_health(memory, &mut readings);
        }
        let endpoint = Endpoint { uuid: device.uuid.clone(), peers: self.peers_of(gpu).ok() };
        device.facts = readings.facts;
        Unlinked { device, endpoint }
    }

    fn read_health(&self, memory: Handle, readings: &mut Readings) {
        let errors =
            self.ecc_errors(memory, api::UNCORRECTED_ERRORS, api::VOLATILE_COUNTER, api::IN_DRAM);
        readings.record_count("ecc_uncorrected", errors);
        readings.record("remap_pending", self.retirement_pending(memory), |flag| Some(flag != 0));
    }

    fn name_of(&self, gpu: Handle) -> Result<Option<String>, CallError> {
        read_text(|name, length| self.name(gpu, name, length))
    }

    fn uuid_of(&self, gpu: Handle) -> Result<Option<String>, CallError> {
        read_text(|uuid, length| self.uuid(gpu, uuid, length))
    }

    /// The UUIDs at the far ends of those of a GPU's MTLinks that are up.
    fn peers_of(&self, gpu: Handle) -> Result<Vec<String>, CallError> {
        let link_count = self.link_spec(gpu)?.link_count.min(MAX_LINKS);
        let mut peers = Vec::new();
        for link in 0..link_count {
            if self.link_state(gpu, link)? == api::LINK_DOWN {
                continue;
            }
            let peer = self.link_peer(gpu, link)?;
            if let Some(uuid) = self.uuid_of(peer)? {
                peers.push(uuid);
            }
        }
        Ok(peers)
    }
}
