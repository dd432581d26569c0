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
    fn pool(&self, is_it: impl Fn(&str) -> bool) -> Option<&str> {
        self.pools.iter().find(|(model, _)| is_it(model)).map(|(_, pool)| pool.as_str())
    }
}

impl Name for Pools {
    fn schemes(&self) -> Vec<String> {
        vec!["pool".into()]
    }

    fn name(&self, _: &str, input: NameInput<'_>, _: &Options) -> Option<Result<Fields, Problem>> {
        let pool = match input {
            NameInput::Text(text) => self.pool(|model| model.eq_ignore_ascii_case(text)),
            NameInput::Device(device) => self.pool(|model| device.has(model) == Some(true)),
        };
        Some(Ok(Fields::new().with("name", pool)))
    }
}

impl Mark for Pools {
    /// Abstains unless every resource has a pool, and so leaves the rest to the standard policy.
    fn mark(&self, _: &Machine, request: &MarkRequest) -> Option<Result<Marking, Problem>> {
        let mark = |(platform, resource): &(String, String)| {
            let pool = self.pool(|model| model == resource)?;
            Some(TestMark::new(format!("pool_{pool}")).with("cards", request.cards_on(platform)))
        };
        Some(Ok(Marking::new(request.resources.iter().map(mark).collect::<Option<_>>()?)))
    }
}

hwpolicy_sdk::export!(Pools: name, mark);
