//! The ends of the names that NVIDIA's driver gives to virtual GPUs.

use super::Identity;
use super::spelling::Spelling;
use crate::text::{gigabytes, is_number, split_number};

impl Identity<'_> {
    /// Reads the end of `A10-24Q`. In `A100X-1-5C` the GPU is a MIG instance of one slice.
    pub(super) fn apply_virtual_profile(&mut self, spelling: &Spelling<'_>) {
        let profile = spelling.virtual_profile.clone();
        let Some(profile) = profile.or_else(|| self.profile_without_class(spelling)) else {
            return;
        };
        if let [.., slices, last] = self.unread.as_slice()
            && *last == profile
            && slices.len() == 1
        {
            self.partition = Some(self.mig_profile_under(slices, &profile));
            self.unread.truncate(self.unread.len() - 2);
        }
        self.unread.retain(|word| *word != profile);
        self.virtual_profile = Some(profile);
    }

    /// The board's MIG profile with these slices whose size is nearest to the virtual GPU's.
    fn mig_profile_under(&self, slices: &str, virtual_profile: &str) -> String {
        let size = split_number(virtual_profile).0;
        let distance = |name: &&str| {
            let own = gigabytes(name.strip_prefix(slices)?.strip_prefix("g.")?)?;
            Some(own.abs_diff(size.parse().ok()?))
        };
        let listed =
            self.boards.iter().flat_map(|board| board.extras.mig).map(|profile| profile.name);
        match listed.filter(|name| distance(name).is_some()).min_by_key(distance) {
            Some(name) => name.into(),
            None => format!("{slices}g.{size}gb"),
        }
    }

    /// The 4 of `NVIDIA A10G-4`, as the driver names the virtual GPUs that clouds sell for games.
    fn profile_without_class(&self, spelling: &Spelling<'_>) -> Option<String> {
        let number = self.unread.last().filter(|word| is_number(word))?;
        let [board] = self.boards.as_slice() else { return None };
        let is_profile =
            spelling.ends_as_the_driver_ends_a_profile && board.extras.has_vgpus_without_class;
        if is_profile { Some(number.clone()) } else { None }
    }
}
