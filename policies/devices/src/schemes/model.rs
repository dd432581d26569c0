//! The default scheme: vendor, model id and architecture.

use hwpolicy_sdk::{Fields, NameInput, Problem};

use crate::catalogue::Catalogue;

pub fn name(catalogue: &Catalogue, input: NameInput<'_>) -> Result<Fields, Problem> {
    let identity = super::identify(catalogue, input)?;
    Ok(Fields::new()
        .with("vendor", identity.vendor.map(|vendor| vendor.id))
        .with("model", identity.model())
        .with("arch", identity.public_arch()))
}
