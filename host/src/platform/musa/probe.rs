//! Moore Threads, through MTML as the vendor's Python binding declares it.

use crate::machine::{Device, Platform};
use crate::platform::probe::library::{
    Buffer, CallError, Handle, Library, optional, output, plausible, text, vendor_api,
};
use crate::platform::probe::report::{self, Report};
use crate::platform::probe::{Context, Driver};

const VENDOR: u32 = 0x1ed5;

pub const DRIVER: Driver = Driver {
    libraries: &["libmtml.so.2", "libmtml.so"],
    obeys: &["MUSA_VISIBLE_DEVICES"],
    sysfs: &[],
    device_node: "dev/mtgpu.0",
    is_accelerator: |function| function.vendor == VENDOR,
    read: |context| read(context).unwrap_or_else(Report::failed),
    remedies: &[
        (
            "no driver",
            "install the MUSA driver and MTML; in a container, set MTHREADS_VISIBLE_DEVICES",
        ),
        ("not loaded", "run `modprobe mtgpu`, and look in `dmesg` if that fails"),
        ("for the library", "install the driver and MTML from one release"),
        ("no permission", "join the groups `render` and `video`"),
    ],
};

const DRIVER_NOT_LOADED: i32 = 1;
const HARMLESS: &[i32] = &[4, 5, 7];
const MEANINGS: &[(i32, &str)] = &[
    (DRIVER_NOT_LOADED, "the kernel module is not loaded"),
    (2, "the driver failed"),
    (5, "no permission to use the driver"),
    (9, "the driver is too old for the library"),
    (10, "the driver is too new for the library"),
    (11, "the driver timed out"),
    (12, "the device is busy"),
    (999, "unknown driver error"),
];

const LINK_DOWN: u32 = 0;
const MAX_LINKS: u32 = 64;

vendor_api! {
    Mtml, MEANINGS;
    init = mtmlLibraryInit(library: &mut Handle);
    shutdown = mtmlLibraryShutDown(library: Handle);
    system = mtmlLibraryInitSystem(library: Handle, system: &mut Handle);
    driver_version = mtmlSystemGetDriverVersion(system: Handle, version: &mut Buffer, length: u32);
    count = mtmlLibraryCountDevice(library: Handle, count: &mut u32);
    handle = mtmlLibraryInitDeviceByIndex(library: Handle, index: u32, gpu: &mut Handle);
    name = mtmlDeviceGetName(gpu: Handle, name: &mut Buffer, length: u32);
    uuid = mtmlDeviceGetUUID(gpu: Handle, uuid: &mut Buffer, length: u32);
    pci = mtmlDeviceGetPciInfo(gpu: Handle, info: &mut Buffer);
    memory = mtmlDeviceInitMemory(gpu: Handle, memory: &mut Handle);
    total = mtmlMemoryGetTotal(memory: Handle, bytes: &mut u64);
    used = mtmlMemoryGetUsed(memory: Handle, bytes: &mut u64);
    link_spec = mtmlDeviceGetMtLinkSpec(gpu: Handle, spec: &mut Buffer);
    link_state = mtmlDeviceGetMtLinkState(gpu: Handle, link: u32, state: &mut u32);
    link_peer = mtmlDeviceGetMtLinkRemoteDevice(gpu: Handle, link: u32, peer: &mut Handle);
}

fn read(context: &Context<'_>) -> Result<Report, String> {
    let Some(mtml) = Library::open(DRIVER.libraries)?.map(Mtml) else {
        return Ok(Report::default());
    };
    let library = match output(|library| mtml.init(library)) {
        Err(error) if error.is(&[DRIVER_NOT_LOADED]) => return Ok(Report::idle(error)),
        started => started?,
    };
    let report = mtml.report(library);
    if !context.is_child {
        mtml.shutdown(library).ok();
    }
    report
}

impl Mtml {
    fn report(&self, library: Handle) -> Result<Report, String> {
        let driver = output(|system| self.system(library, system)).and_then(|system| {
            text(80, |version, length| self.driver_version(system, version, length))
        });
        let mut report = Report { driver: driver.ok().flatten(), ..Report::default() };
        let count = plausible(output(|count| self.count(library, count))?)?;
        if count == 0 {
            report.idle = Some("the driver lists no GPU".into());
        }
        let mut peers = Vec::new();
        for index in 0..count {
            match output(|gpu| self.handle(library, index, gpu))
                .and_then(|gpu| Ok((gpu, self.device(gpu)?)))
            {
                Ok((gpu, device)) => {
                    peers.push((device.uuid.clone(), self.peers(gpu).ok()));
                    report.devices.push(device);
                }
                Err(cause) => report.faults.push(format!("GPU {index}: {cause}")),
            }
        }
        report::link(&mut report.devices, |a, b| {
            Some(peers.get(a)?.1.as_ref()?.contains(peers.get(b)?.0.as_ref()?))
        });
        Ok(report)
    }

    fn device(&self, gpu: Handle) -> Result<Device, CallError> {
        let mut device = Device::new(Platform::Musa);
        device.name =
            optional(text(32, |name, length| self.name(gpu, name, length)), HARMLESS)?.flatten();
        device.uuid = optional(self.uuid_of(gpu), HARMLESS)?.flatten();
        if let Some(pci) = optional(output(|info| self.pci(gpu, info)), HARMLESS)? {
            device.pci_address =
                Some(report::pci_address(pci.u32(32), pci.u32(36), pci.u32(40), 0));
            // One half of the word is the vendor, and which one is not documented.
            let (high, low) = (pci.u32(44) >> 16, pci.u32(44) & 0xffff);
            device.pci_id = report::pci_id(VENDOR, if low == VENDOR { high } else { low });
        }
        if let Some(memory) = optional(output(|memory| self.memory(gpu, memory)), HARMLESS)? {
            let total = optional(output(|bytes| self.total(memory, bytes)), HARMLESS)?;
            let used = optional(output(|bytes| self.used(memory, bytes)), HARMLESS)?;
            device.memory_mib = total.and_then(report::mib);
            device.free_memory_mib =
                total.zip(used).and_then(|(total, used)| report::mib(total.saturating_sub(used)));
        }
        Ok(device)
    }

    fn uuid_of(&self, gpu: Handle) -> Result<Option<String>, CallError> {
        text(48, |uuid, length| self.uuid(gpu, uuid, length))
    }

    /// The UUIDs at the far ends of its MTLinks.
    fn peers(&self, gpu: Handle) -> Result<Vec<String>, CallError> {
        let mut peers = Vec::new();
        for link in 0..output(|spec| self.link_spec(gpu, spec))?.u32(8).min(MAX_LINKS) {
            if output(|state| self.link_state(gpu, link, state))? != LINK_DOWN {
                peers.extend(self.uuid_of(output(|peer| self.link_peer(gpu, link, peer))?)?);
            }
        }
        Ok(peers)
    }
}
