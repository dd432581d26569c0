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
    /// The plan of the last policy to answer. One that cannot be made is [`Error::Refusal`].
    pub fn plan(&self, request: &PlanRequest) -> Result<Plan, Error> {
        let world = self.world()?;
        let serving = self.serving(Role::Plan, "kind of plan", &request.kind)?;
        if request.items.len() > MAX_ITEMS {
            return Err(Mistake::new(format!("a plan has at most {MAX_ITEMS} groups")).into());
        }
        let device = self.plan_device(request.device)?;
        let target = PlanTarget { index: device, ordinal: self.view.ordinal(device) };
        for policy in serving {
            match self.instances().call(policy, |instance| instance.plan(world, request, target))? {
                Some(Ok(layout)) => {
                    return Ok(
                        Plan::checked(device, layout).map_err(|cause| policy.failure(cause))?
                    );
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
            "invalid" => self.mistake(policy, problem, "").into(),
            "undecided" => Error::Undecided(safe(&problem.message)),
            class => Error::Refusal(Refusal {
                class: safe(class),
                reason: safe(&problem.message),
                nearest: problem.nearest().map(safe),
            }),
        }
    }

    fn plan_device(&self, chosen: Option<u32>) -> Result<u32, Error> {
        let count = self.machine.devices.len();
        match (chosen.or(self.view.visible.first().copied()), self.machine.faults.first()) {
            (Some(index), _) if (index as usize) < count => Ok(index),
            (_, Some(fault)) => Err(Error::Undecided(
                printable(&format!("the device was not found; {fault}")).into(),
            )),
            (Some(index), None) => {
                Err(Mistake::new(format!("there is no device {index}; the machine has {count}"))
                    .into())
            }
            (None, None) => Err(Refusal::of_resource("no accelerator is visible".into())),
        }
    }
}
