//! The MIG profiles that a GPU offers, as its fact `mig_profiles`.

use itertools::Itertools;

use super::api::{self, Nvml, Placement};
use crate::machine::MAX_TEXT_BYTES;
use crate::platform::probe::ffi::Handle;

impl Nvml {
    /// Such as `1g.10gb id=19 sms=16 size=1 starts=0,1,2,3,4,5,6; 2g.20gb id=14 …`.
    ///
    /// `None` unless the whole list could be read, since it takes the place of the catalogue's. Many
    /// drivers give it only in MIG mode.
    pub(super) fn mig_profiles(&self, gpu: Handle) -> Option<String> {
        let mut profiles = Vec::new();
        for kind in 0..api::MIG_PROFILE_KINDS {
            let info = match self.mig_profile(gpu, kind) {
                Ok(info) => info,
                // Every GPU that has MIG has the first kind, which is one slice.
                Err(error) if kind > 0 && error.is_any_of(api::NO_SUCH_PROFILE) => continue,
                Err(_) => return None,
            };
            let name = info.name.text()?;
            let (size, starts) = self.mig_places(gpu, info.id)?;
            profiles.push(format!(
                "{} id={} sms={} size={size} starts={starts}",
                name.trim_start_matches("MIG "),
                info.id,
                info.multiprocessors
            ));
        }
        Some(profiles.join("; ")).filter(|text| text.len() <= MAX_TEXT_BYTES)
    }

    /// How many memory slices a profile takes, and a list of those at which it may start.
    fn mig_places(&self, gpu: Handle, profile_id: u32) -> Option<(u32, String)> {
        let mut room = [Placement::default(); api::MAX_PLACEMENTS];
        let mut count = api::MAX_PLACEMENTS as u32;
        self.mig_placements(gpu, profile_id, &mut room, &mut count).ok()?;
        let placements = room.get(..count as usize)?;
        Some((placements.first()?.size, placements.iter().map(|place| place.start).join(",")))
    }
}
