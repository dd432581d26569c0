//! The names of the clouds' kinds of machine.

use hwpolicy_catalogue::{INSTANCE_TYPES, InstanceType};

use crate::text::{is_digit, letters_and_digits, squash};

/// SageMaker's and SkyPilot's prefixes, as in `ml.p5.48xlarge` and `tpu-v4-8`.
const PREFIXES: &[&str] = &["ml.", "tpu-", "tpu_", "tpu "];

const SIZES: &[&str] =
    &["nano", "tiny", "xl", "micro", "small", "medium", "large", "xlarge", "metal"];

pub fn find(name: &str) -> Option<&'static InstanceType> {
    let name = name.trim().to_ascii_lowercase();
    let name = PREFIXES.iter().find_map(|prefix| name.strip_prefix(prefix)).unwrap_or(&name);
    // Separators may differ, but without any, `v4-8` would be `v48`.
    let squashed = Some(squash(name)).filter(|squashed| squashed != name)?;
    // People leave out the start of Azure's names.
    [format!("standard{squashed}"), squashed].iter().find_map(|wanted| {
        let found =
            INSTANCE_TYPES.binary_search_by(|it| letters_and_digits(it.name).cmp(wanted.bytes()));
        INSTANCE_TYPES.get(found.ok()?)
    })
}

/// Whether it is written as AWS and OpenStack write their types. `t4g.small` has no T4G, nor `m5.large` an M5.
pub fn has_shape_of_one(name: &str) -> bool {
    let Some((_, size)) = name.trim().rsplit_once('.') else { return false };
    let size = size.trim_start_matches(is_digit).split('-').next().unwrap_or_default();
    SIZES.iter().any(|known| known.eq_ignore_ascii_case(size))
}
