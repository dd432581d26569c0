//! Names each device by the runner pool that it belongs to, and marks tests with pools and not models.

use hwpolicy_sdk::{
    Fields, Machine, Mark, MarkRequest, Marking, Name, NameInput, Options, Policy, Problem,
    Settings, TestMark,
};

struct Pools {
    /// A model's word, and its pool.
    pools: Vec<(String, String)>,
}

impl Policy for Pools {
    fn configure(settings: &Settings) -> Result<Self, Problem> {
        Ok(Self { pools: settings.entries("pools")? })
    }
}

impl Pools {
    fn pool_of(&self, input: NameInput<'_>) -> Option<&str> {
        for (model, pool) in &self.pools {
            let is_that_model = match input {
                NameInput::Text(text) => model.eq_ignore_ascii_case(text),
                NameInput::Device(device) => device.has(model) == Some(true),
            };
            if is_that_model {
                return Some(pool);
            }
        }
        None
    }
}

impl Name for Pools {
    fn schemes(&self) -> Vec<String> {
        vec!["pool".into()]
    }

    fn name(&self, _: &str, input: NameInput<'_>, _: &Options) -> Option<Result<Fields, Problem>> {
        Some(Ok(Fields::new().with("name", self.pool_of(input))))
    }
}

impl Mark for Pools {
    /// Abstains unless every resource has a pool, and so leaves the rest to the standard policy.
    fn mark(&self, _: &Machine, request: &MarkRequest) -> Option<Result<Marking, Problem>> {
        let mut marks = Vec::new();
        for (platform, resource) in &request.resources {
            let (_, pool) = self.pools.iter().find(|(model, _)| model == resource)?;
            let mark = TestMark::new(format!("pool_{pool}"));
            marks.push(mark.with("cards", request.cards_on(platform)));
        }
        Some(Ok(Marking::new(marks)))
    }
}

hwpolicy_sdk::export!(Pools: name, mark);
