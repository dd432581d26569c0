//! The standard policy that knows hardware: models, architectures, features and names.

mod additions;
mod catalogue;
mod declared;
mod describe;
mod host;
mod identify;
mod schemes;
mod short_form;
mod target;
mod text;
mod usage;
mod vocabulary;

use hwpolicy_sdk::{
    Declaration, Describe, Description, Fields, Machine, Name, NameInput, Options, Policy, Problem,
    Settings,
};

use catalogue::Catalogue;

/// The `devices` policy.
pub struct Devices {
    catalogue: Catalogue,
}

impl Policy for Devices {
    fn configure(settings: &Settings) -> Result<Self, Problem> {
        let mut catalogue = Catalogue::standard();
        additions::apply(&mut catalogue, settings)?;
        catalogue.declared_platforms = declared::read(&catalogue, settings)?;
        Ok(Self { catalogue })
    }
}

impl Describe for Devices {
    fn vocabulary(&self) -> Vec<Declaration> {
        vocabulary::declarations(&self.catalogue)
    }

    fn describe(&self, machine: &Machine) -> Result<Vec<Description>, Problem> {
        describe::descriptions(&self.catalogue, machine)
    }

    fn resolve(&self, name: &str) -> Option<Result<Fields, Problem>> {
        Some(short_form::resolve(&self.catalogue, name))
    }

    fn catalogue(&self, kind: &str) -> Vec<String> {
        match kind {
            "model" => self.catalogue.model_ids(),
            "arch" => self.catalogue.arch_names(),
            _ => Vec::new(),
        }
    }
}

impl Name for Devices {
    fn schemes(&self) -> Vec<String> {
        schemes::ALL.iter().map(|scheme| scheme.name.into()).collect()
    }

    fn name(
        &self,
        scheme: &str,
        input: NameInput<'_>,
        _: &Options,
    ) -> Option<Result<Fields, Problem>> {
        let scheme = schemes::ALL.iter().find(|known| known.name == scheme)?;
        Some((scheme.answer)(&self.catalogue, input))
    }
}

hwpolicy_sdk::export!(Devices: describe, name);
