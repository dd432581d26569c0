//! The platforms, resources and mark names, from `[marks]`.

use hwpolicy_sdk::{PLATFORMS, Problem, Settings, is_first_release_word};

#[derive(Clone)]
pub struct Rules {
    pub preset: Preset,
    pub platforms: Vec<Platform>,
    /// The card counts that a test may ask for. If it is empty, any will do.
    pub counts: Vec<i64>,
    /// What a resource means as a requirement, where that is not the word of its name.
    pub routes: Vec<(String, String)>,
    /// Whether a test is skipped unless the machine meets one of its entries.
    pub is_strict: bool,
    /// The name of the mark for a number of cards, with `{platform}` and `{count}` to fill in.
    pub count_mark: String,
    /// The keyword argument of the count mark. Empty if it takes none.
    pub count_argument: String,
    /// Whether a test for one card gets the count mark too.
    pub marks_one_card: bool,
}

/// The generation of vllm-omni's helper that the defaults follow.
#[derive(Clone, Copy, PartialEq)]
pub enum Preset {
    /// With marks such as `distributed_cuda(num_cards=2)`.
    Distributed,
    /// With marks such as `cards_2`. One item then cannot have two counts.
    Cards,
}

#[derive(Clone, Default)]
pub struct Platform {
    pub name: String,
    pub resources: Vec<String>,
    /// The names of its marks, with `{platform}` and `{resource}` to fill in.
    pub marks: Vec<String>,
    /// The platforms whose resources may be written under this one, as in `cuda=MI325`.
    pub borrows: Vec<String>,
    /// Whether an unknown resource is accepted. It then gets no mark.
    pub allows_unknown: bool,
    /// Whether too few cards skip a test, outside strict mode.
    pub skips: bool,
    /// Whether a test may name several of its resources.
    pub takes_several: bool,
    /// Whether the configuration's `[platforms]` has it.
    pub is_declared: bool,
}

impl Rules {
    pub fn read(settings: &Settings) -> Result<Self, Problem> {
        let preset = read_preset(settings)?;
        let mut rules = defaults(preset);
        let platforms = &mut rules.platforms;
        for name in settings.tables("platforms") {
            if platforms.iter().all(|platform| platform.name != name) {
                platforms.push(Platform::new(name, &[], &["{resource}", "{platform}"]));
            }
        }
        let declared = settings.entries::<bool>("declared_platforms")?;
        for platform in platforms.iter_mut() {
            platform.is_declared = declared.iter().any(|(name, _)| *name == platform.name);
            platform.amend(settings)?;
            platform.check()?;
        }
        check_borrows(platforms)?;
        settings.update("strict", &mut rules.is_strict)?;
        settings.update("count_mark", &mut rules.count_mark)?;
        settings.update("count_argument", &mut rules.count_argument)?;
        settings.update("mark_one_card", &mut rules.marks_one_card)?;
        rules.routes.extend(settings.entries::<String>("routes")?);
        check_name(&rules.count_mark, &["{platform}", "{count}"], "count_mark")?;
        if !rules.count_argument.is_empty() {
            check_name(&rules.count_argument, &[], "count_argument")?;
        }
        Ok(rules)
    }

    pub fn platform(&self, name: &str) -> Option<&Platform> {
        self.platforms.iter().find(|platform| platform.name == name)
    }
}

impl Platform {
    fn new(name: &str, resources: &[&str], marks: &[&str]) -> Self {
        Self {
            name: name.into(),
            resources: strings(resources),
            marks: strings(marks),
            ..Self::default()
        }
    }

    /// Whether the host counts its devices. A project may have used the name of a later platform,
    /// such as `mps`, for a mark that never skips. So those count only once `skips` is set.
    pub fn is_probed(&self) -> bool {
        let is_ours = PLATFORMS.contains(&self.name.as_str());
        self.is_declared || (is_ours && (self.skips || is_first_release_word(&self.name)))
    }

    /// The full name of one of its settings. An empty key stands for the table's header.
    fn setting(&self, key: &str) -> String {
        format!("platforms.{}.{key}", self.name)
    }

    fn amend(&mut self, settings: &Settings) -> Result<(), Problem> {
        settings.update(&self.setting("resources"), &mut self.resources)?;
        settings.update(&self.setting("marks"), &mut self.marks)?;
        settings.update(&self.setting("borrows"), &mut self.borrows)?;
        settings.update(&self.setting("allow_unknown"), &mut self.allows_unknown)?;
        settings.update(&self.setting("skips"), &mut self.skips)
    }

    fn check(&self) -> Result<(), Problem> {
        if !self.is_probed() {
            // `CUDA` would be a platform of the project's own, which no machine ever has.
            if let Some(meant) = PLATFORMS.iter().find(|name| name.eq_ignore_ascii_case(&self.name))
                && (self.skips || is_first_release_word(meant))
            {
                let message = format!("write the platform as `{meant}`");
                return Err(Problem::new(message).in_setting(&self.setting("")));
            }
            if self.skips {
                let message =
                    format!("`{}` devices are not probed, so they cannot be counted", self.name);
                return Err(Problem::new(message).in_setting(&self.setting("skips")));
            }
        }
        check_name(&self.name, &[], &self.setting(""))?;
        for resource in &self.resources {
            check_name(resource, &[], &self.setting("resources"))?;
        }
        for mark in &self.marks {
            check_name(mark, &["{platform}", "{resource}"], &self.setting("marks"))?;
        }
        Ok(())
    }
}

fn check_borrows(platforms: &[Platform]) -> Result<(), Problem> {
    for platform in platforms {
        for name in &platform.borrows {
            if platforms.iter().all(|other| other.name != *name) {
                let message = format!("there is no platform `{name}` to borrow from");
                return Err(Problem::new(message).in_setting(&platform.setting("borrows")));
            }
        }
    }
    Ok(())
}

fn read_preset(settings: &Settings) -> Result<Preset, Problem> {
    let name: Option<String> = settings.get("preset")?;
    match name.map(|name| name.trim().to_ascii_lowercase()).as_deref() {
        None | Some("distributed") => Ok(Preset::Distributed),
        Some("cards") => Ok(Preset::Cards),
        Some(other) => {
            let message = format!("unknown preset `{other}`; the choices are distributed, cards");
            Err(Problem::new(message).in_setting("preset"))
        }
    }
}

fn defaults(preset: Preset) -> Rules {
    let mut rules = Rules {
        preset,
        platforms: vec![
            Platform { skips: true, ..gpu_platform("cuda", &["L4", "H100"]) },
            gpu_platform("rocm", &["MI325"]),
            Platform { skips: true, ..gpu_platform("xpu", &["B60"]) },
            Platform {
                allows_unknown: true,
                ..Platform::new("npu", &["A2", "A3"], &["{platform}", "{resource}"])
            },
            Platform::new("musa", &["S5000"], &["{resource}", "{platform}"]),
        ],
        counts: Vec::new(),
        routes: Vec::new(),
        is_strict: false,
        count_mark: "distributed_{platform}".into(),
        count_argument: "num_cards".into(),
        marks_one_card: false,
    };
    if preset == Preset::Cards {
        rules.count_mark = "cards_{count}".into();
        rules.count_argument.clear();
        rules.marks_one_card = true;
        for platform in &mut rules.platforms {
            platform.borrows.clear();
            platform.allows_unknown = false;
            if platform.name == "cuda" {
                platform.takes_several = true;
                platform.resources.push("B200".into());
            }
        }
    }
    rules
}

fn gpu_platform(name: &str, resources: &[&str]) -> Platform {
    Platform {
        borrows: strings(&["cuda", "rocm", "xpu", "musa"]),
        ..Platform::new(name, resources, &["gpu", "{resource}", "{platform}"])
    }
}

fn strings(texts: &[&str]) -> Vec<String> {
    texts.iter().copied().map(String::from).collect()
}

/// Checks that `pytest -m` can select a mark of this name, once its placeholders are filled in.
fn check_name(name: &str, placeholders: &[&str], setting: &str) -> Result<(), Problem> {
    let mut filled = name.to_owned();
    for placeholder in placeholders {
        filled = filled.replace(placeholder, "x");
    }
    if filled.starts_with(|c: char| c.is_ascii_alphanumeric())
        && filled.chars().all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c))
    {
        return Ok(());
    }
    let allowed = [&["letters", "digits", "`_`", "`-`", "`.`"], placeholders].concat().join(", ");
    Err(Problem::new(format!("`{name}` cannot name a mark; use {allowed}")).in_setting(setting))
}
