//! The platforms, resources and mark names, from `[marks]`.

use hwpolicy_sdk::{PLATFORMS, Problem, Settings};

pub struct Rules {
    pub platforms: Vec<Platform>,
    pub is_strict: bool,
    pub count_mark: String,
    /// The count mark's keyword argument, or nothing.
    pub count_argument: String,
    pub marks_one_card: bool,
}

#[derive(Default)]
pub struct Platform {
    pub name: String,
    pub resources: Vec<String>,
    /// With `{platform}` and `{resource}`.
    pub marks: Vec<String>,
    /// The platforms whose resources this key takes too. Such a resource brings its own platform.
    pub borrows: Vec<String>,
    pub allows_unknown: bool,
    /// Whether too few cards skip a test, outside strict mode.
    pub skips: bool,
}

impl Rules {
    pub fn read(settings: &Settings) -> Result<Self, Problem> {
        let mut platforms = defaults();
        for name in settings.tables("platforms") {
            if platforms.iter().all(|platform| platform.name != name) {
                platforms.push(Platform::new(name, &[], &["{resource}", "{platform}"]));
            }
        }
        platforms.iter_mut().try_for_each(|platform| platform.amend(settings))?;
        for platform in &platforms {
            let is_unknown = |name: &&String| platforms.iter().all(|other| other.name != **name);
            if let Some(name) = platform.borrows.iter().find(is_unknown) {
                return Err(Problem::new(format!("there is no platform `{name}` to borrow from"))
                    .in_setting(&format!("platforms.{}.borrows", platform.name)));
            }
        }
        let rules = Self {
            platforms,
            is_strict: settings.get("strict")?.unwrap_or(false),
            count_mark: settings.get("count_mark")?.unwrap_or("distributed_{platform}".into()),
            count_argument: settings.get("count_argument")?.unwrap_or("num_cards".into()),
            marks_one_card: settings.get("mark_one_card")?.unwrap_or(false),
        };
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
            resources: owned(resources),
            marks: owned(marks),
            ..Self::default()
        }
    }

    /// Whether the host can count its devices.
    pub fn is_probed(&self) -> bool {
        PLATFORMS.contains(&self.name.as_str())
    }

    fn amend(&mut self, settings: &Settings) -> Result<(), Problem> {
        let table = format!("platforms.{}", self.name);
        let key = |name: &str| format!("{table}.{name}");
        settings.update(&key("resources"), &mut self.resources)?;
        settings.update(&key("marks"), &mut self.marks)?;
        settings.update(&key("borrows"), &mut self.borrows)?;
        settings.update(&key("allow_unknown"), &mut self.allows_unknown)?;
        settings.update(&key("skips"), &mut self.skips)?;
        let meant = PLATFORMS.iter().find(|own| own.eq_ignore_ascii_case(&self.name));
        if let Some(meant) = meant.filter(|_| !self.is_probed()) {
            return Err(
                Problem::new(format!("write the platform as `{meant}`")).in_setting(&key(""))
            );
        }
        if self.skips && !self.is_probed() {
            let message =
                format!("`{}` devices are not probed, so they cannot be counted", self.name);
            return Err(Problem::new(message).in_setting(&key("skips")));
        }
        check_name(&self.name, &[], &key(""))?;
        self.resources.iter().try_for_each(|name| check_name(name, &[], &key("resources")))?;
        let fields = ["{platform}", "{resource}"];
        self.marks.iter().try_for_each(|name| check_name(name, &fields, &key("marks")))
    }
}

fn defaults() -> Vec<Platform> {
    let gpu = |name, resources, skips| Platform {
        borrows: owned(&["cuda", "rocm", "xpu", "musa"]),
        skips,
        ..Platform::new(name, resources, &["gpu", "{resource}", "{platform}"])
    };
    vec![
        gpu("cuda", &["L4", "H100"], true),
        gpu("rocm", &["MI325"], false),
        gpu("xpu", &["B60"], true),
        Platform {
            allows_unknown: true,
            ..Platform::new("npu", &["A2", "A3"], &["{platform}", "{resource}"])
        },
        Platform::new("musa", &["S5000"], &["{resource}", "{platform}"]),
    ]
}

fn owned(texts: &[&str]) -> Vec<String> {
    texts.iter().map(|&text| text.into()).collect()
}

/// A mark must be something that `pytest -m` can select.
fn check_name(name: &str, fields: &[&str], setting: &str) -> Result<(), Problem> {
    let filled = fields.iter().fold(name.to_owned(), |name, field| name.replace(field, "x"));
    if filled.starts_with(|c: char| c.is_ascii_alphanumeric())
        && filled.chars().all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c))
    {
        return Ok(());
    }
    let fields: String = fields.iter().map(|field| format!(", {field}")).collect();
    let message =
        format!("`{name}` cannot name a mark; use letters, digits, `_`, `-`, `.`{fields}");
    Err(Problem::new(message).in_setting(setting))
}
