//! The fields of the requests that only an agent makes.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::error::Mistake;
use crate::fleet::PlanOptions;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FleetPlan {
    /// The path of the fleet's file.
    pub fleet: PathBuf,
    /// Runners to plan without.
    #[serde(default)]
    without: Vec<String>,
    /// Runs each test once on every platform that can.
    #[serde(default)]
    per_platform: bool,
    /// Jobs for each runner. Default: 1.
    shards: Option<NonZeroUsize>,
    /// Makes enough jobs that they average at most this long.
    max_seconds: Option<f64>,
}

impl FleetPlan {
    pub fn options(&self) -> Result<PlanOptions, Mistake> {
        Ok(PlanOptions {
            without: self.without.clone(),
            per_platform: self.per_platform,
            shards: self.shards.unwrap_or(NonZeroUsize::MIN),
            max_duration: duration(self.max_seconds, "max_seconds")?,
            id: None,
        })
    }
}

#[cfg(target_os = "linux")]
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Lease {
    /// Any text by which later requests will call it.
    pub name: String,
    /// The requirement.
    needs: String,
    /// The test's id, for plugins.
    test: Option<String>,
    /// The test's labels, for plugins.
    #[serde(default)]
    labels: Vec<String>,
    /// Chooses only among the devices with these indices.
    among: Option<Vec<u32>>,
    /// Leases one of this many equal groups of a device.
    share: Option<std::num::NonZeroU32>,
    /// The seconds to wait. With 0 it only tries. Default: an hour.
    timeout: Option<f64>,
    /// What `hwpolicy leases` shows as the command. Default: the name.
    holder: Option<String>,
    /// Answers at once, perhaps with the state `waiting`. Only `poll` requests then move it on.
    #[serde(default)]
    pub poll: bool,
}

#[cfg(target_os = "linux")]
impl Lease {
    pub fn request(&self) -> Result<crate::lease::LeaseRequest, Mistake> {
        let test = self.needs.as_str().into();
        let mut test = super::with_context(test, self.test.clone(), self.labels.clone());
        if let Some(devices) = &self.among {
            test = test.among(devices.clone());
        }
        let holder = self.holder.as_ref().unwrap_or(&self.name);
        let mut request = crate::lease::LeaseRequest::new(test).holder(holder);
        if let Some(groups) = self.share {
            request = request.share(groups.get());
        }
        if let Some(timeout) = duration(self.timeout, "timeout")? {
            request = request.timeout(timeout);
        }
        Ok(request)
    }
}

fn duration(seconds: Option<f64>, field: &str) -> Result<Option<Duration>, Mistake> {
    let duration = seconds.map(Duration::try_from_secs_f64).transpose();
    duration.map_err(|_| Mistake::new("it is not a number of seconds").at(field))
}
