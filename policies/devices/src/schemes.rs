//! The values of `name --scheme`.

mod helion;
mod jax;
mod key;
mod model;

use hwpolicy_sdk::{Fields, NameInput, Problem};

use crate::catalogue::Catalogue;
use crate::identify::Identity;

type Scheme = fn(&Catalogue, NameInput<'_>) -> Result<Fields, Problem>;

pub const ALL: &[(&str, Scheme)] = &[
    ("model", model::name),
    ("key", key::name),
    ("helion", helion::name),
    ("jax", jax::name),
    ("jax-version", jax::version),
];

fn identify<'c>(catalogue: &'c Catalogue, input: NameInput<'_>) -> Result<Identity<'c>, Problem> {
    match input {
        NameInput::Text(text) => Ok(Identity::of_name(catalogue, text, None)),
        NameInput::Device(device) => Identity::of_device(catalogue, device),
    }
}
