//! Connects the WIT's exports and imports to the SDK's traits, inside the sandbox.

use std::any::Any;
use std::cell::Cell;
use std::marker::PhantomData;
use std::panic::PanicHookInfo;

use crate::bindings::admit::exports::hwpolicy::policy::admit;
use crate::bindings::decide::exports::hwpolicy::policy::decide;
use crate::bindings::describe::exports::hwpolicy::policy::describe;
use crate::bindings::exports::hwpolicy::policy::plugin;
use crate::bindings::hwpolicy::policy::facts;
use crate::bindings::mark::exports::hwpolicy::policy::mark;
use crate::bindings::name::exports::hwpolicy::policy::name;
use crate::bindings::plan::exports::hwpolicy::policy::plan;
use crate::machine::Vocabulary;
use crate::value::Pairs;
use crate::{
    Admit, Answer, Decide, Declaration, Describe, Description, Exported, Fields, Layout, Machine,
    Mark, MarkRequest, Marking, Name, NameInput, Options, Plan, PlanRequest, Problem, Settings,
    Term, Test, Value, Withheld,
};

// An instance has one policy and serves one machine. Both are needed until the host drops the whole
// instance, so they are leaked, which lets every export borrow them as `'static`.
thread_local! {
    static POLICY: Cell<Option<&'static dyn Any>> = const { Cell::new(None) };
    static MACHINE: Cell<Option<&'static Machine>> = const { Cell::new(None) };
}

/// The policy that `configure` built. A static cannot be generic, so it is kept as `dyn Any`.
fn policy<P: 'static>() -> &'static P {
    match POLICY.get().and_then(<dyn Any>::downcast_ref) {
        Some(policy) => policy,
        None => unreachable!("the host calls configure first"),
    }
}

/// The machine, fetched from the host at its first use. Each export asks for it once.
fn machine() -> &'static Machine {
    if let Some(machine) = MACHINE.get() {
        machine.forget_values();
        return machine;
    }
    let machine = Machine::new(facts::subjects(), facts::visible(), facts::machine(), Host);
    let machine = Box::leak(Box::new(machine));
    MACHINE.set(Some(machine));
    machine
}

/// A panic becomes a bare trap, so its message is sent to the host first.
fn log_panic(panic: &PanicHookInfo<'_>) {
    let message = panic.payload_as_str().unwrap_or("no message");
    match panic.location() {
        Some(location) => facts::log("panic", &format!("{message} at {location}")),
        None => facts::log("panic", message),
    }
}

/// The words that the host has collected from the `describe` policies.
struct Host;

impl Vocabulary for Host {
    fn lookup(&self, word: &str) -> Option<Term> {
        facts::lookup(word)
    }

    fn words(&self) -> Vec<String> {
        facts::words()
    }

    fn values(&self, word: &str) -> Vec<Value> {
        facts::values(word)
    }
}

/// The exports of the policy `P`.
pub struct Exports<P>(PhantomData<P>);

impl<P: Exported> plugin::Guest for Exports<P> {
    fn configure(settings: Pairs) -> Result<plugin::About, Problem> {
        std::panic::set_hook(Box::new(log_panic));
        let (policy, more) = Settings::configure::<P>(settings)?;
        let handles = policy.handles();
        POLICY.set(Some(Box::leak(Box::new(policy))));
        let (name, version) = (P::NAME.into(), P::VERSION.into());
        Ok(plugin::About { name, version, handles, more })
    }
}

impl<P: Describe + 'static> describe::Guest for Exports<P> {
    fn vocabulary() -> Vec<Declaration> {
        policy::<P>().vocabulary()
    }

    fn describe() -> Result<Vec<Description>, Problem> {
        policy::<P>().describe(machine())
    }

    fn resolve(names: Vec<String>) -> Vec<Option<Result<Pairs, Problem>>> {
        names.iter().map(|name| policy::<P>().resolve(name).map(into_pairs)).collect()
    }

    fn catalogue(kind: String) -> Vec<String> {
        policy::<P>().catalogue(&kind)
    }
}

impl<P: Admit + 'static> admit::Guest for Exports<P> {
    fn admit(tests: Vec<Test>) -> Vec<Vec<Withheld>> {
        let machine = machine();
        tests.iter().map(|test| policy::<P>().admit(machine, test)).collect()
    }
}

impl<P: Decide + 'static> decide::Guest for Exports<P> {
    fn decide(
        tests: Vec<Test>,
        so_far: Vec<Option<Answer>>,
        options: Pairs,
    ) -> Vec<Option<Answer>> {
        let policy = policy::<P>();
        let machine = machine();
        let options = Options(options);
        let mut answers = Vec::with_capacity(tests.len());
        for (position, test) in tests.iter().enumerate() {
            // The list is empty for the first policy.
            let answer_so_far = so_far.get(position).and_then(Option::as_ref);
            answers.push(policy.decide(machine, test, answer_so_far, &options));
        }
        answers
    }
}

impl<P: Name + 'static> name::Guest for Exports<P> {
    fn name(
        scheme: String,
        inputs: Vec<name::Input>,
        options: Pairs,
    ) -> Vec<Option<Result<Pairs, Problem>>> {
        let options = Options(options);
        let machine = machine();
        inputs.iter().map(|input| name_one::<P>(machine, &scheme, input, &options)).collect()
    }
}

fn name_one<P: Name + 'static>(
    machine: &Machine,
    scheme: &str,
    input: &name::Input,
    options: &Options,
) -> Option<Result<Pairs, Problem>> {
    let input = match input {
        name::Input::Text(text) => NameInput::Text(text),
        name::Input::Device(index) => NameInput::Device(machine.device(*index)?),
    };
    policy::<P>().name(scheme, input, options).map(into_pairs)
}

impl<P: Mark + 'static> mark::Guest for Exports<P> {
    fn mark(requests: Vec<MarkRequest>) -> Vec<Option<Result<Marking, Problem>>> {
        let machine = machine();
        requests.iter().map(|request| policy::<P>().mark(machine, request)).collect()
    }
}

impl<P: Plan + 'static> plan::Guest for Exports<P> {
    fn plan(request: PlanRequest) -> Option<Result<Layout, Problem>> {
        policy::<P>().plan(machine(), &request)
    }
}

fn into_pairs(answer: Result<Fields, Problem>) -> Result<Pairs, Problem> {
    Ok(answer?.0)
}
