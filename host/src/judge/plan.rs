//! Asks for a device's partition plan.

use super::{Judge, Plan};
use crate::sandbox::{Role, wit};
use crate::{Error, Mistake, Refusal, printable};

const MAX_ITEMS: usize = 4096;

/// How a device is to be divided.
#[derive(Clone, Debug)]
pub struct PlanRequest {
    kind: String,
    items: Vec<String>,
    options: wit::Pairs,
    device: Option<u32>,
}

impl PlanRequest {
    /// The standard kinds are `groups`, `min-count`, `equal`, `mig` and `modes`. Items are as on
    /// the command line: `PlanRequest::new("groups", ["25%", "rest"])`.
    pub fn new(kind: &str, items: impl IntoIterator<Item = impl ToString>) -> Self {
        let items = items.into_iter().map(|item| item.to_string()).collect();
        Self { kind: kind.into(), items, options: Vec::new(), device: None }
    }

    /// Chooses the device by its index. Default: the first visible one.
    pub fn device(mut self, index: u32) -> Self {
        self.device = Some(index);
        self
    }

    /// Adds an option, such as `max-groups`.
    pub fn option(mut self, key: &str, value: impl ToString) -> Self {
        self.options.push((key.into(), wit::Value::Text(value.to_string())));
        self
    }
}

impl Judge {
    /// The plan of the last policy to answer. One that cannot be made is [`Error::Refusal`].
    pub fn plan(&self, request: &PlanRequest) -> Result<Plan, Error> {
        let world = self.world()?;
        let serving = self.serving(Role::Plan, "kind of plan", &request.kind)?;
        if request.items.len() > MAX_ITEMS {
            return Err(Mistake::new(format!("a plan has at most {MAX_ITEMS} groups")).into());
        }
        let device = self.plan_device(request.device)?;
        let ordinal =
            self.view.ordinal(device).map(|at| ("ordinal".into(), wit::Value::Integer(at.into())));
        let request = wit::plan::PlanRequest {
            kind: request.kind.clone(),
            device,
            items: request.items.clone(),
            options: ordinal.into_iter().chain(request.options.iter().cloned()).collect(),
        };
        for (at, policy) in serving {
            let answer = self.instances().with(&self.engine, (at, policy), |instance| {
                instance.call(Some(world), 1, |exports, store| {
                    exports.plan()?.call_plan(store, &request)
                })
            })?;
            let safe = |text: &str| printable(&format!("{text:.40000}")).into_owned();
            return match answer {
                None => continue,
                Some(Ok(layout)) => {
                    Ok(Plan::checked(device, layout).map_err(|cause| policy.failure(cause))?)
                }
                Some(Err(problem)) => Err(match problem.code.as_str() {
                    "invalid" => self.mistake(policy, problem, "").into(),
                    "undecided" => Error::Undecided(safe(&problem.message)),
                    class => Error::Refusal(Refusal {
                        class: safe(class),
                        reason: safe(&problem.message),
                        nearest: wit::text(&problem.more, "nearest").map(safe),
                    }),
                }),
            };
        }
        Err(Refusal::of_resource(format!(
            "no policy has a `{}` plan for device {device}",
            request.kind
        )))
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
