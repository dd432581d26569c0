//! The values of the visibility variables that show a process just some devices.

use std::collections::BTreeMap;

use super::{Device, Machine, Platform, visibility};
use crate::Mistake;

impl Machine {
    /// The variables to set so that, of all platforms, only these devices are visible. They replace
    /// any mask that is there, so give only devices that it shows.
    pub fn mask(&self, shown: &[u32]) -> Result<BTreeMap<String, String>, Mistake> {
        let mut trial = self.clone();
        let mut mask = BTreeMap::new();
        for &platform in Platform::ALL {
            let own: Vec<_> = (0..)
                .zip(&self.devices)
                .filter(|(_, device)| device.platform == platform)
                .collect();
            if own.is_empty() {
                continue;
            }
            let mut chosen: Vec<usize> = shown
                .iter()
                .filter_map(|index| own.iter().position(|(own, _)| own == index))
                .collect();
            if matches!(platform, Platform::Xpu | Platform::Npu) {
                chosen.sort_unstable();
            }
            let (indices, devices): (Vec<u32>, Vec<_>) = own.into_iter().unzip();
            let wanted: Vec<_> = chosen.iter().filter_map(|&at| indices.get(at).copied()).collect();
            // Each spelling is read back by the runtime's own rules.
            let works = |variables: &Vec<(&str, String)>| {
                trial.env.extend(
                    variables.iter().map(|(variable, value)| ((*variable).into(), value.clone())),
                );
                trial.view(Some(platform)).visible == wanted
            };
            let variables =
                self.spellings(platform, &devices, &chosen).into_iter().find(works).ok_or_else(
                    || {
                        Mistake::new(format!(
                            "no variable can show {} alone; the snapshot may lack UUIDs",
                            crate::device_list(&wanted)
                        ))
                    },
                )?;
            mask.extend(variables.into_iter().map(|(variable, value)| (variable.into(), value)));
        }
        Ok(mask)
    }

    /// Best first. `chosen` holds positions in `devices`.
    fn spellings(
        &self,
        platform: Platform,
        devices: &[&Device],
        chosen: &[usize],
    ) -> Vec<Vec<(&'static str, String)>> {
        let list = |entry: &dyn Fn(usize) -> Option<String>| {
            chosen
                .iter()
                .map(|&at| entry(at))
                .collect::<Option<Vec<_>>>()
                .map(|entries| entries.join(","))
        };
        let positions = list(&|at| Some(at.to_string()));
        // A device's card, and its place on the card.
        let on_card = |card: fn(&Device) -> Option<&String>, at: usize| {
            let cards = visibility::cards(devices, card);
            cards
                .iter()
                .enumerate()
                .find(|(_, run)| run.contains(&at))
                .map(|(number, run)| (number, at - run.start))
        };
        let (variable, values) = match platform {
            Platform::Cuda => {
                let by_uuid = list(&|at| {
                    let device = devices.get(at)?;
                    let path = || {
                        Some(format!(
                            "MIG-{}/{}",
                            device.parent.as_ref()?,
                            device.instance.as_ref()?
                        ))
                    };
                    device.uuid.clone().or_else(path)
                });
                let by_number =
                    list(&|at| Some(on_card(|device| device.parent.as_ref(), at)?.0.to_string()));
                ("CUDA_VISIBLE_DEVICES", vec![by_uuid, by_number])
            }
            Platform::Rocm => {
                // HIP counts within ROCr's list. Without its own variable it would read CUDA's.
                let within: Vec<_> = (0..chosen.len()).map(|at| at.to_string()).collect();
                let mut variables = vec![
                    ("ROCR_VISIBLE_DEVICES", positions.unwrap_or_default()),
                    ("HIP_VISIBLE_DEVICES", within.join(",")),
                ];
                let has_nvidia =
                    self.devices.iter().any(|device| device.platform == Platform::Cuda);
                if self.env.contains_key("CUDA_VISIBLE_DEVICES") && !has_nvidia {
                    variables.push(("CUDA_VISIBLE_DEVICES", within.join(",")));
                }
                return vec![variables];
            }
            Platform::Xpu => {
                let dotted = list(&|at| {
                    on_card(|tile| tile.pci_address.as_ref(), at)
                        .map(|(card, tile)| format!("{card}.{tile}"))
                });
                // An empty mask hides nothing, and one past the end hides all.
                ("ZE_AFFINITY_MASK", vec![positions, dotted, Some(devices.len().to_string())])
            }
            Platform::Npu => ("ASCEND_RT_VISIBLE_DEVICES", vec![positions]),
            Platform::Musa => ("MUSA_VISIBLE_DEVICES", vec![positions]),
        };
        values.into_iter().flatten().map(|value| vec![(variable, value)]).collect()
    }
}
