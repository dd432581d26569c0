//! One method for each function that a policy exports. `wit/roles.wit` says what each is for.
//!
//! A method that takes a list gives one answer for each item, and `None` where the policy abstains.
//! After a [`Failure`] that the policy did not catch, the instance must be dropped, since a trap may
//! have left it half changed.

use std::sync::Arc;

use super::answers::{Decision, Descriptions, Layout, Marks, Reply, Vocabulary};
use super::convert::{self, to_wit};
use super::requests::{MarkRequest, NameInput, PlanRequest, PlanTarget, Test, Withheld};
use super::{Instance, World, wit};
use crate::error::Failure;
use crate::value::Fields;

/// The most characters that are kept of the reason for withholding a device.
const MAX_WITHHELD_REASON: usize = 200;

impl Instance {
    pub fn vocabulary(&mut self) -> Result<Vocabulary, Failure> {
        let declarations =
            self.call(None, |exports, store| exports.describe()?.call_vocabulary(store))?;
        Ok(Vocabulary(declarations))
    }

    pub fn describe(&mut self, world: &Arc<World>) -> Result<Reply<Descriptions>, Failure> {
        let reply =
            self.call(Some(world), |exports, store| exports.describe()?.call_describe(store))?;
        Ok(reply.map(Descriptions).map_err(convert::problem))
    }

    /// The snapshot keys of the device that a name stands for.
    pub fn resolve(&mut self, name: &str) -> Result<Option<Reply<Fields>>, Failure> {
        let names = [name.to_owned()];
        let mut replies = self.call_each(None, names.len(), |exports, store| {
            exports.describe()?.call_resolve(store, &names)
        })?;
        Ok(convert::reply(replies.pop().flatten(), convert::fields))
    }

    pub fn catalogue(&mut self, kind: &str) -> Result<Vec<String>, Failure> {
        self.call(None, |exports, store| exports.describe()?.call_catalogue(store, kind))
    }

    /// For each test, the devices that the policy keeps from it.
    pub fn admit(
        &mut self,
        world: &Arc<World>,
        tests: &mut [Test],
    ) -> Result<Vec<Vec<Withheld>>, Failure> {
        let lists = to_wit::with_tests(tests, |tests| {
            self.call_each(Some(world), tests.len(), |exports, store| {
                exports.admit()?.call_admit(store, tests)
            })
        })?;
        Ok(lists.into_iter().map(|list| self.withheld_by_this_policy(list)).collect())
    }

    fn withheld_by_this_policy(&self, refusals: Vec<wit::Withheld>) -> Vec<Withheld> {
        let mut withheld = Vec::new();
        for refusal in refusals {
            withheld.push(Withheld {
                device: refusal.device,
                policy: self.policy().clone(),
                reason: format!("{:.MAX_WITHHELD_REASON$}", refusal.reason),
            });
        }
        withheld
    }

    /// `so_far` is empty for the first deciding policy, and otherwise has an item for each test.
    pub fn decide(
        &mut self,
        world: &Arc<World>,
        tests: &mut [Test],
        so_far: &[Option<&Reply<Decision>>],
        explain: bool,
    ) -> Result<Vec<Option<Reply<Decision>>>, Failure> {
        let so_far: Vec<_> = so_far.iter().map(|answer| answer.map(to_wit::answer)).collect();
        let options = to_wit::flags(&[("explain", explain)]);
        let replies = to_wit::with_tests(tests, |tests| {
            self.call_each(Some(world), tests.len(), |exports, store| {
                exports.decide()?.call_decide(store, tests, &so_far, &options)
            })
        })?;
        Ok(convert::replies(replies, convert::decision))
    }

    pub fn name(
        &mut self,
        world: &Arc<World>,
        scheme: &str,
        inputs: &[NameInput<'_>],
    ) -> Result<Vec<Option<Reply<Fields>>>, Failure> {
        let inputs: Vec<_> = inputs.iter().map(to_wit::name_input).collect();
        let replies = self.call_each(Some(world), inputs.len(), |exports, store| {
            exports.name()?.call_name(store, scheme, &inputs, &Vec::new())
        })?;
        Ok(convert::replies(replies, convert::fields))
    }

    pub fn mark(
        &mut self,
        world: &Arc<World>,
        request: &MarkRequest,
    ) -> Result<Option<Reply<Marks>>, Failure> {
        let requests = [to_wit::mark_request(request)];
        let mut replies = self.call_each(Some(world), requests.len(), |exports, store| {
            exports.mark()?.call_mark(store, &requests)
        })?;
        Ok(convert::reply(replies.pop().flatten(), convert::marks))
    }

    pub fn plan(
        &mut self,
        world: &Arc<World>,
        request: &PlanRequest,
        target: PlanTarget,
    ) -> Result<Option<Reply<Layout>>, Failure> {
        let request = to_wit::plan_request(request, target);
        let reply =
            self.call(Some(world), |exports, store| exports.plan()?.call_plan(store, &request))?;
        Ok(convert::reply(reply, convert::layout))
    }
}
