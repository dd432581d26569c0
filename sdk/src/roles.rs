//! The traits that a policy implements.

use crate::{
    Answer, Declaration, Description, Fields, Layout, Machine, MarkRequest, Marking, NameInput,
    Options, PlanRequest, Problem, Settings, Test, Withheld,
};

/// What every policy has. Its name and version are those of its crate.
///
/// There are two ways to say no. Return a [`Problem`] when the user's input is wrong: the user is
/// shown it as a mistake. Panic when the policy itself cannot go on: the verdict is then undecided,
/// and the user is shown the panic's message.
pub trait Policy: Sized + 'static {
    /// Builds the policy from its settings. A setting that it never reads is refused as a typo.
    ///
    /// # Errors
    /// Return a problem for a bad setting, and name it with [`Problem::in_setting`].
    fn configure(settings: &Settings) -> Result<Self, Problem>;
}

/// Adds words that requirements can use, and gives their values on a machine.
///
/// Describing policies run in order, and a later value replaces an earlier one.
///
/// ```
/// use hwpolicy_sdk::{Declaration, Describe, Description, Machine, Problem};
///
/// struct Racks;
///
/// impl Describe for Racks {
///     fn vocabulary(&self) -> Vec<Declaration> {
///         vec![Declaration::flags(["acme.liquid_cooled"])]
///     }
///
///     fn describe(&self, machine: &Machine) -> Result<Vec<Description>, Problem> {
///         let mut descriptions = Vec::new();
///         for device in machine.devices() {
///             // Where the operator has said nothing, the word stays unknown.
///             if let Some(cooling) = device.supplied("acme.cooling") {
///                 let description = device.describe("acme.cooling");
///                 descriptions.push(description.with("acme.liquid_cooled", cooling == "liquid"));
///             }
///         }
///         Ok(descriptions)
///     }
/// }
/// ```
pub trait Describe {
    /// The words that this policy adds. A plugin's words need a prefix, as in `acme.burned_in`.
    fn vocabulary(&self) -> Vec<Declaration>;

    /// Values for this policy's words, or corrections to those of earlier policies.
    ///
    /// # Errors
    /// Return a problem if the machine's facts, or a setting that depends on them, are mistyped.
    fn describe(&self, machine: &Machine) -> Result<Vec<Description>, Problem>;

    /// Turns a name in a short form, such as the `H100` of `8xH100`, into a device's snapshot keys.
    /// `None` leaves the name to other policies.
    fn resolve(&self, _name: &str) -> Option<Result<Fields, Problem>> {
        None
    }

    /// The names of one kind (`arch` or `model`) that the policy knows.
    fn catalogue(&self, _kind: &str) -> Vec<String> {
        Vec::new()
    }
}

/// Withholds devices from a test, before its requirement is judged.
///
/// A device that any policy withholds stays withheld. The crate's front page has an example.
pub trait Admit {
    /// The devices that this test may not use, each with the reason.
    fn admit(&self, machine: &Machine, test: &Test) -> Vec<Withheld>;
}

/// Gives verdicts, or tightens those of earlier policies.
///
/// ```
/// use hwpolicy_sdk::{Answer, Decide, Machine, Options, Outcome, Test, Verdict};
///
/// struct Nightly;
///
/// impl Decide for Nightly {
///     fn decide(
///         &self,
///         machine: &Machine,
///         test: &Test,
///         so_far: Option<&Answer>,
///         _: &Options,
///     ) -> Option<Answer> {
///         let would_run = matches!(so_far, Some(Ok(verdict)) if verdict.outcome == Outcome::Run);
///         let is_night = machine.supplied("acme.shift") == Some("night");
///         if would_run && test.has_label("nightly") && !is_night {
///             return Some(Ok(Verdict::skip("nightly tests run only on the night shift")));
///         }
///         None
///     }
/// }
/// ```
pub trait Decide {
    /// A new answer for the test, or `None` to keep the answer `so_far`.
    ///
    /// From loosest to tightest, the outcomes are run, skip and undecided. A new answer must be at
    /// least as tight as the one so far; the host treats a looser one as a failure of the policy.
    fn decide(
        &self,
        machine: &Machine,
        test: &Test,
        so_far: Option<&Answer>,
        options: &Options,
    ) -> Option<Answer>;
}

/// Gives devices canonical names, for `hwpolicy name --scheme`. The last policy that answers wins.
///
/// ```
/// use hwpolicy_sdk::{Fields, Name, NameInput, Options, Problem};
///
/// struct QueueNames;
///
/// impl Name for QueueNames {
///     fn schemes(&self) -> Vec<String> {
///         vec!["queue".into()]
///     }
///
///     fn name(&self, _: &str, input: NameInput<'_>, _: &Options) -> Option<Result<Fields, Problem>> {
///         let NameInput::Device(device) = input else { return None };
///         Some(Ok(Fields::new().with("name", format!("gpu-{}", device.platform()))))
///     }
/// }
/// ```
pub trait Name {
    /// The values of `--scheme` that the policy serves. It is asked about no others.
    fn schemes(&self) -> Vec<String>;

    /// The scheme's fields for one input, usually just `name`. `None` leaves it to other policies.
    fn name(
        &self,
        scheme: &str,
        input: NameInput<'_>,
        options: &Options,
    ) -> Option<Result<Fields, Problem>>;
}

/// Gives a test its pytest marks, for `hwpolicy marks`. The last policy that answers wins.
///
/// ```
/// use hwpolicy_sdk::{Machine, Mark, MarkRequest, Marking, Problem, TestMark};
///
/// struct ByPlatform;
///
/// impl Mark for ByPlatform {
///     fn mark(&self, _: &Machine, request: &MarkRequest) -> Option<Result<Marking, Problem>> {
///         let mut marks = Vec::new();
///         for (platform, _resource) in &request.resources {
///             marks.push(TestMark::new(platform).with("cards", request.cards_on(platform)));
///         }
///         Some(Ok(Marking::new(marks)))
///     }
/// }
/// ```
pub trait Mark {
    /// The marks for one request. `None` leaves it to other policies.
    fn mark(&self, machine: &Machine, request: &MarkRequest) -> Option<Result<Marking, Problem>>;
}

/// Divides a device into groups, for `hwpolicy plan`. The last policy that answers wins.
///
/// ```
/// use hwpolicy_sdk::{Group, Layout, Machine, Plan, PlanRequest, Problem};
///
/// struct Halves;
///
/// impl Plan for Halves {
///     fn kinds(&self) -> Vec<String> {
///         vec!["halves".into()]
///     }
///
///     fn plan(&self, machine: &Machine, request: &PlanRequest) -> Option<Result<Layout, Problem>> {
///         let device = machine.device(request.device)?;
///         let Some(total) = device.fact("units").as_integer::<u32>() else {
///             return Some(Err(Problem::undecided("the number of units is not known")));
///         };
///         let half = total / 2;
///         let groups = vec![Group::placed(0, half), Group::placed(half, half)];
///         Some(Ok(Layout::new("units", total, groups)))
///     }
/// }
/// ```
pub trait Plan {
    /// The kinds of plan that the policy serves. It is asked for no others.
    fn kinds(&self) -> Vec<String>;

    /// The layout for one request. `None` leaves it to other policies.
    ///
    /// Answer with [`Problem::new`] if the request is mistyped, [`Problem::undecided`] if a fact is
    /// missing, and [`Problem::coded`] if the request is valid but the plan cannot be made.
    fn plan(&self, machine: &Machine, request: &PlanRequest) -> Option<Result<Layout, Problem>>;
}
