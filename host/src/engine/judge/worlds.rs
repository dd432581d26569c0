//! Has the describing policies fill in what is known of a machine.
//!
//! A site's plugins are shown a world of their own, made from the machine and the site's
//! configuration alone. So no project can mislead them.

use std::sync::Arc;

use super::instances::Instances;
use super::subjects::Unjudged;
use crate::engine::Engine;
use crate::engine::config::{Config, Place, clash};
use crate::engine::policy::{Policy, Standing};
use crate::error::{Error, Failure, Mistake};
use crate::sandbox::answers::{Descriptions, Vocabulary};
use crate::sandbox::{Role, World};
use crate::text;

pub(super) struct Worlds {
    pub project: Arc<World>,
    /// `None` unless the site has plugins.
    pub site: Option<Arc<World>>,
}

impl Worlds {
    pub fn describe(
        engine: &Engine,
        instances: &mut Instances,
        machine: &Unjudged<'_>,
    ) -> Result<Self, Error> {
        let config = engine.config();
        let mut worlds = Self { project: machine.world(config)?.into(), site: None };
        if let Some(site) = &config.site
            && engine.policies().iter().any(|policy| policy.standing.sees_site_world())
        {
            worlds.site = Some(machine.world(site)?.into());
            warn_of_unread_facts(engine);
        }
        for policy in engine.policies().iter().filter(|policy| policy.has_role(Role::Describe)) {
            let (vocabulary, reply) = instances.describe(policy, worlds.shown_to(policy))?;
            let descriptions = reply.map_err(|problem| engine.mistake(policy, &problem, ""))?;
            worlds.check_against_site(engine, policy, &vocabulary, &descriptions)?;
            match (policy.standing, &mut worlds.site) {
                (Standing::SiteCopy, Some(site)) => add(site, policy, vocabulary, descriptions)?,
                (Standing::Site, Some(site)) => {
                    add(site, policy, vocabulary.clone(), descriptions.clone())?;
                    add(&mut worlds.project, policy, vocabulary, descriptions)
                        .map_err(|failure| blame_project(config, policy, &failure))?;
                }
                _ => add(&mut worlds.project, policy, vocabulary, descriptions)?,
            }
        }
        for policy in engine.policies() {
            check_words(policy, worlds.shown_to(policy))?;
        }
        Ok(worlds)
    }

    pub fn shown_to(&self, policy: &Policy) -> &Arc<World> {
        match &self.site {
            Some(site) if policy.standing.sees_site_world() => site,
            _ => &self.project,
        }
    }

    /// A project's plugin may not take a word of a site's plugin, nor replace a value that one gave.
    fn check_against_site(
        &self,
        engine: &Engine,
        policy: &Policy,
        vocabulary: &Vocabulary,
        descriptions: &Descriptions,
    ) -> Result<(), Mistake> {
        let (Standing::Project, Some(place)) = (policy.standing, &policy.place) else {
            return Ok(());
        };
        let sites_place = |position: usize| {
            let earlier = engine.policies().get(position)?;
            earlier.place.as_ref().filter(|_| earlier.standing != Standing::Project)
        };
        match self.project.first_overruled(vocabulary, descriptions, sites_place) {
            Some((word, sites_place)) => {
                Err(clash(place, &format!("the word {word:.100} with a plugin"), sites_place))
            }
            None => Ok(()),
        }
    }
}

fn add(
    world: &mut Arc<World>,
    policy: &Policy,
    vocabulary: Vocabulary,
    descriptions: Descriptions,
) -> Result<(), Failure> {
    let world = Arc::make_mut(world);
    world.declare(policy.position, vocabulary).map_err(|cause| policy.failure(cause))?;
    world.describe(policy.position, descriptions).map_err(|cause| policy.failure(cause))
}

/// For an answer of a site's plugin that fits the site's world, and not the project's.
fn blame_project(config: &Config, policy: &Policy, failure: &Failure) -> Mistake {
    let file = config.files.last().map_or(Place::option(), |file| Place::new(file.path.display()));
    let what = format!("a plugin that this project clashes with ({})", failure.cause());
    clash(&file, &what, policy.place.as_ref().unwrap_or(&file))
}

/// Only plugins read a fact such as `acme.rack`, and the site's do not see a project's.
fn warn_of_unread_facts(engine: &Engine) {
    let config = engine.config();
    if !config.plugins.is_empty() {
        return;
    }
    let sites_facts = config.site.as_ref().map(|site| site.supplied_facts()).unwrap_or_default();
    for fact @ (key, _) in &config.supplied_facts() {
        if key.contains('.') && !key.starts_with("sw.") && !sites_facts.contains(fact) {
            engine.sandbox().warn(&format!(
                "no policy reads the fact `{key}`; a site's plugins see only the site's own facts and a snapshot's"
            ));
        }
    }
}

/// Refuses a setting that should be a word such as `H100`, and that no device could ever have.
fn check_words(policy: &Policy, world: &World) -> Result<(), Mistake> {
    for (key, word) in &policy.words {
        if world.is_flag(word) {
            continue;
        }
        let flags = world.flags();
        let message = match text::nearest(word, flags.iter().map(String::as_str)) {
            Some(meant) => format!("unknown word `{word:.100}`; did you mean `{meant}`?"),
            None => format!("`{word:.100}` is not a word that a device can have"),
        };
        return Err(policy.blame(Some(key), Mistake::new(message)));
    }
    Ok(())
}
