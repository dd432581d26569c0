//! The traits that a policy implements.

use crate::{
    Answer, Declaration, Description, Fields, Layout, Machine, MarkRequest, Marking, NameInput,
    Options, PlanRequest, Problem, Settings, Test, Withheld,
};

/// What every policy has. Its name and version are those of its crate.
///
/// A [`Problem`] refuses the user's input. To fail, panic: the verdict is then undecided, and the
/// user sees the message.
pub trait Policy: Sized + 'static {
    /// Builds the policy from its settings. A setting that it never reads is refused as a typo.
    fn configure(settings: &Settings) -> Result<Self, Problem>;
}

/// Declares words for requirements, and gives their values. A later policy's value wins.
pub trait Describe {
    /// The policy's own words. A plugin's need a prefix, as in `acme.burned_in`.
    fn vocabulary(&self) -> Vec<Declaration>;

    /// Values of its own words, or of earlier policies' words.
    fn describe(&self, machine: &Machine) -> Result<Vec<Description>, Problem>;

    /// The snapshot keys of a device that a short form names, as `H100` in `8xH100`.
    fn resolve(&self, _name: &str) -> Option<Result<Fields, Problem>> {
        None
    }

    /// The names of one kind (`arch` or `model`) that the policy knows.
    fn catalogue(&self, _kind: &str) -> Vec<String> {
        Vec::new()
    }
}

/// Withholds devices from a test before anything is counted. Every policy's refusal holds.
pub trait Admit {
    /// The devices that this test may not use.
    fn admit(&self, machine: &Machine, test: &Test) -> Vec<Withheld>;
}

/// Gives verdicts.
pub trait Decide {
    /// `None` keeps the answer so far. Anything else must be as tight or tighter (run, then skip,
    /// then undecided); the host treats a looser answer as a failure of the policy.
    fn decide(
        &self,
        machine: &Machine,
        test: &Test,
        so_far: Option<&Answer>,
        options: &Options,
    ) -> Option<Answer>;
}

/// Gives canonical names. The last policy that answers wins.
pub trait Name {
    /// The values of `--scheme` that the policy serves.
    fn schemes(&self) -> Vec<String>;

    /// The scheme's fields for one input, usually just `name`. `None` abstains.
    fn name(
        &self,
        scheme: &str,
        input: NameInput<'_>,
        options: &Options,
    ) -> Option<Result<Fields, Problem>>;
}

/// Gives a test its marks. The last policy that answers wins.
pub trait Mark {
    /// `None` abstains.
    fn mark(&self, machine: &Machine, request: &MarkRequest) -> Option<Result<Marking, Problem>>;
}

/// Divides a device. The last policy that answers wins.
pub trait Plan {
    /// The kinds of plan that the policy serves.
    fn kinds(&self) -> Vec<String>;

    /// `None` abstains.
    fn plan(&self, machine: &Machine, request: &PlanRequest) -> Option<Result<Layout, Problem>>;
}
