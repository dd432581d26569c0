//! The values of `name --scheme`.

mod helion;
mod jax;
mod jax_info;
mod key;
mod model;

use hwpolicy_sdk::{Fields, NameInput, Problem};

use crate::catalogue::Catalogue;
use crate::identify::Identity;

pub struct Scheme {
    pub name: &'static str,
    pub answer: fn(&Catalogue, NameInput<'_>) -> Result<Fields, Problem>,
}

pub const ALL: &[Scheme] = &[
    Scheme { name: "model", answer: model::name },
    Scheme { name: "key", answer: key::name },
    Scheme { name: "helion", answer: helion::name },
    Scheme { name: "helion-0.35", answer: helion::name_since_0_35 },
    Scheme { name: "jax", answer: jax::name },
    Scheme { name: "jax-version", answer: jax::version },
    Scheme { name: "jax-0.11", answer: jax::name_in_0_11 },
    Scheme { name: "jax-0.12", answer: jax_info::name },
];

fn identify<'c>(catalogue: &'c Catalogue, input: NameInput<'_>) -> Result<Identity<'c>, Problem> {
    match input {
        NameInput::Text(text) => Ok(Identity::of_name(catalogue, text, None)),
        NameInput::Device(device) => Identity::of_device(catalogue, device),
    }
}
