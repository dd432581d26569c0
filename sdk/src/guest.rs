//! Connects the WIT's exports and imports to the SDK's traits, inside the sandbox.

use std::any::Any;
use std::cell::OnceCell;
use std::marker::PhantomData;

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

// Both live as long as the instance, which serves one machine.
thread_local! {
    static POLICY: OnceCell<&'static dyn Any> = const { OnceCell::new() };
    static MACHINE: OnceCell<&'static Machine> = const { OnceCell::new() };
}

fn policy<P: 'static>() -> &'static P {
    let policy = POLICY.with(|cell| cell.get().copied()).and_then(<dyn Any>::downcast_ref);
    policy.unwrap_or_else(|| unreachable!("the host calls configure first"))
}

fn machine() -> &'static Machine {
    let read = || Machine::new(facts::subjects(), facts::visible(), facts::machine(), Host);
    MACHINE.with(|cell| *cell.get_or_init(|| Box::leak(Box::new(read()))))
}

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
        std::panic::set_hook(Box::new(|panic| {
            let message = panic.payload_as_str().unwrap_or("no message");
            let place = panic.location().map(|at| format!(" at {at}")).unwrap_or_default();
            facts::log("panic", &format!("{message}{place}"));
        }));
        let policy: P = Settings::configure(settings)?;
        let handles = policy.handles();
        POLICY.with(|cell| {
            cell.get_or_init(|| Box::leak(Box::new(policy)));
        });
        let (name, version) = (P::NAME.into(), P::VERSION.into());
        Ok(plugin::About { name, version, handles, more: Vec::new() })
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
        tests.iter().map(|test| policy::<P>().admit(machine(), test)).collect()
    }
}

impl<P: Decide + 'static> decide::Guest for Exports<P> {
    fn decide(
        tests: Vec<Test>,
        so_far: Vec<Option<Answer>>,
        options: Pairs,
    ) -> Vec<Option<Answer>> {
        let (policy, machine, options) = (policy::<P>(), machine(), Options(options));
        let decide = |(at, test)| {
            policy.decide(machine, test, so_far.get(at).and_then(Option::as_ref), &options)
        };
        tests.iter().enumerate().map(decide).collect()
    }
}

impl<P: Name + 'static> name::Guest for Exports<P> {
    fn name(
        scheme: String,
        inputs: Vec<name::Input>,
        options: Pairs,
    ) -> Vec<Option<Result<Pairs, Problem>>> {
        let options = Options(options);
        let name = |input: &name::Input| {
            let input = match input {
                name::Input::Text(text) => NameInput::Text(text),
                name::Input::Device(index) => NameInput::Device(machine().device(*index)?),
            };
            policy::<P>().name(&scheme, input, &options).map(into_pairs)
        };
        inputs.iter().map(name).collect()
    }
}

impl<P: Mark + 'static> mark::Guest for Exports<P> {
    fn mark(requests: Vec<MarkRequest>) -> Vec<Option<Result<Marking, Problem>>> {
        requests.iter().map(|request| policy::<P>().mark(machine(), request)).collect()
    }
}

impl<P: Plan + 'static> plan::Guest for Exports<P> {
    fn plan(request: PlanRequest) -> Option<Result<Layout, Problem>> {
        policy::<P>().plan(machine(), &request)
    }
}

fn into_pairs(answer: Result<Fields, Problem>) -> Result<Pairs, Problem> {
    answer.map(|fields| fields.0)
}
