//! The values of `name --scheme`.

mod helion;
mod jax;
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
    Scheme { name: "jax", answer: jax::name },
    Scheme { name: "jax-version", answer: jax::version },
];

fn identify<'c>(catalogue: &'c Catalogue, input: NameInput<'_>) -> Result<Identity<'c>, Problem> {
    match input {
        NameInput::Text(text) => Ok(Identity::of_name(catalogue, text, None)),
        NameInput::Device(device) => Identity::of_device(catalogue, device),
    }
}
