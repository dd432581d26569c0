//! Asks for a device's partition plan.

use super::Judge;
use super::layout::Plan;
use crate::engine::policy::Policy;
use crate::error::{Error, Mistake, Refusal};
use crate::sandbox::Role;
use crate::sandbox::answers::Problem;
use crate::sandbox::requests::{PlanRequest, PlanTarget};
use crate::text::{printable, shortened};

const MAX_ITEMS: usize = 4096;

impl Judge {
    /// Divides a device, as the last policy to answer plans it.
    ///
    /// # Errors
    /// [`Error::Refusal`] if the device is withheld, or if the plan cannot be made, and then with
    /// the nearest request that could.
    /// [`Error::Mistake`] for a mistyped request or a device that does not exist,
    /// [`Error::Undecided`] if the device is broken or a fact that the plan needs is unknown, and
    /// [`Error::Failure`] for a policy that breaks.
    pub fn plan(&self, request: &PlanRequest) -> Result<Plan, Error> {
        self.world()?;
        let serving = self.serving(Role::Plan, "kind of plan", &request.kind)?;
        if request.items.len() > MAX_ITEMS {
            return Err(Mistake::new(format!("a plan has at most {MAX_ITEMS} groups")).into());
        }
        let device = self.plan_device(request.device)?;
        if let Some(refusal) = self.with_refusals(&request.test)?.refusal_of(device) {
            let reason =
                format!("device {device} is withheld by {refusal}; choose another with --device");
            return Err(Refusal::of_resource(printable(&reason).into()));
        }
        if let Some(ailment) = self.breakage(device) {
            return Err(Error::Undecided(format!("{ailment}; choose another with --device")));
        }
        let target = PlanTarget { index: device, ordinal: self.view.ordinal(device) };
        for policy in serving {
            match self.call(policy, |instance, world| instance.plan(world, request, target))? {
                Some(Ok(layout)) => {
                    let plan = Plan::checked(device, layout);
                    return plan.map_err(|cause| policy.failure(cause).into());
                }
                Some(Err(problem)) => return Err(self.plan_error(policy, &problem)),
                None => {}
            }
        }
        Err(Refusal::of_resource(format!(
            "no policy has a `{}` plan for device {device}",
            request.kind
        )))
    }

    /// A problem's code says which kind of error it is.
    fn plan_error(&self, policy: &Policy, problem: &Problem) -> Error {
        let safe = |text: &str| shortened(text, 40_000);
        match problem.code.as_str() {
            "invalid" => self.engine.mistake(policy, problem, "").into(),
            "undecided" => Error::Undecided(safe(&problem.message)),
            class => Error::Refusal(Refusal {
                class: safe(class),
                reason: safe(&problem.message),
                nearest: problem.nearest().map(safe),
            }),
        }
    }

    /// The device that the request names, or else the first visible one.
    fn plan_device(&self, requested: Option<u32>) -> Result<u32, Error> {
        let found = match requested.or(self.view.visible.first().copied()) {
            Some(index) => self.machine.check_index(index).map(|()| index).map_err(Error::from),
            None => Err(Refusal::of_resource("no accelerator is visible".into())),
        };
        // A broken driver may be hiding the device.
        if found.is_err()
            && let Some(fault) = self.machine.faults.first()
        {
            let reason = format!("the device was not found; {fault}");
            return Err(Error::Undecided(printable(&reason).into()));
        }
        found
    }
}
