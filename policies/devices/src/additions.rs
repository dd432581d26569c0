//! A project's own architectures, models and aliases, from `[devices]`.
//!
//! An entry that the catalogue has already amends it, so a configuration still works once a release
//! has learnt of its GPU.
//!
//! The catalogue's tables are `'static`, so what is added to them is leaked. That happens once for
//! each instance of the policy.

mod alias;
mod arch;
mod model;
mod table;
mod words;

use hwpolicy_sdk::{Problem, Settings};

use crate::catalogue::Catalogue;
use table::Table;
use words::Words;

/// Adds the settings' entries to the catalogue.
///
/// # Errors
///
/// For the first entry that is malformed, refers to something unknown or takes a word that it may not.
pub fn apply(catalogue: &mut Catalogue, settings: &Settings) -> Result<(), Problem> {
    let archs = Table::all(settings, "archs");
    let models = Table::all(settings, "models");
    let aliases = settings.entries::<String>("aliases")?;
    if archs.is_empty() && models.is_empty() && aliases.is_empty() {
        return Ok(());
    }
    let mut words = Words::of_standard(catalogue);
    if !archs.is_empty() {
        arch::add_all(catalogue, &archs)?;
        words.note_architectures(catalogue);
    }
    model::add_all(catalogue, &models, &mut words)?;
    alias::add_all(catalogue, &aliases, &mut words)?;
    catalogue.own_words = words.finish()?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use hwpolicy_catalogue::{Arch, Board, Support};
    use hwpolicy_sdk::harness::{FakeDevice, Harness, Running};
    use hwpolicy_sdk::{Declaration, Describe, Description, Machine, Policy, Value};

    use super::*;
    use crate::{describe, vocabulary};

    /// The policy of a later release, which has a new model, alias, feature and number.
    struct Later(Catalogue);

    impl Policy for Later {
        fn configure(settings: &Settings) -> Result<Self, Problem> {
            let mut catalogue = Catalogue::standard();
            let nvidia = &mut catalogue.vendors[0];
            let board = Board { model: "z900", arch: Some("sm_90"), ..Board::default() };
            nvidia.boards = [nvidia.boards, &[board]].concat().leak();
            nvidia.aliases = &[("zed", "z900")];
            nvidia.features = [nvidia.features, &["idle"]].concat().leak();
            nvidia.numbers = &["ram"];
            let features = &[("idle", Support::Has), ("ram", Support::Number(1))];
            let archs = nvidia.archs.iter().map(|arch| Arch { features, ..*arch });
            nvidia.archs = archs.collect::<Vec<_>>().leak();
            apply(&mut catalogue, settings)?;
            Ok(Self(catalogue))
        }
    }

    impl Describe for Later {
        fn vocabulary(&self) -> Vec<Declaration> {
            vocabulary::declarations(&self.0)
        }

        fn describe(&self, machine: &Machine) -> Result<Vec<Description>, Problem> {
            describe::descriptions(&self.0, machine)
        }
    }

    hwpolicy_sdk::export!(Later: describe);

    fn start(key: &str, value: &str, first_name: &str) -> Result<Running<Later>, Problem> {
        let device = |name| FakeDevice::new("cuda").probed("name", name);
        Harness::new().setting(key, value).device(device(first_name)).device(device("Z900")).start()
    }

    fn on_each_device(policy: &Running<Later>, word: &str) -> [Value; 2] {
        [0, 1].map(|device| policy.described(device, word).unwrap())
    }

    #[test]
    fn an_alias_or_a_model_outranks_a_later_releases_word() {
        let only_first = [Value::Flag(true), Value::Flag(false)];
        let untouched = start("aliases.other", "l4", "L4").unwrap();
        for word in ["z900", "zed", "idle", "ram"] {
            assert_ne!(on_each_device(&untouched, word), only_first, "{word}");
        }
        for word in ["zed", "IDLE", "ram"] {
            let aliased = start(&format!("aliases.{word}"), "l4", word).unwrap();
            assert_eq!(on_each_device(&aliased, word), only_first, "{word}");
        }
        // A device of that name is an L4 to this project, as it was before the release.
        let renamed = start("aliases.z900", "l4", "L4").unwrap();
        assert_eq!(on_each_device(&renamed, "l4"), [Value::Flag(true), Value::Flag(true)]);
        let modelled = start("models.idle.arch", "sm_89", "idle").unwrap();
        assert_eq!(on_each_device(&modelled, "idle"), only_first);
    }

    #[test]
    fn a_word_of_the_first_release_cannot_be_taken() {
        for (key, value) in
            [("aliases.fp8", "l4"), ("aliases.H100", "l4"), ("models.cc.arch", "sm_89")]
        {
            assert!(start(key, value, "L4").is_err(), "{key}");
        }
    }
}
