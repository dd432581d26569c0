//! Judges each branch of a requirement against each group of alike devices.

use std::borrow::Cow;
use std::cmp::Reverse;

use crate::lexicon::Kind;
use crate::scene::{Group, Hardware, Role, Scene};
use crate::syntax::{Condition, Node};
use crate::truth::{Range, Truth};

/// Nodes that are and-ed: `count` and `linked` conditions, and filters that hold neither.
pub type Branch<'a> = Vec<&'a Node<'a>>;

/// One requirement on one scene.
pub struct Trial<'a> {
    pub tree: &'a Node<'a>,
    pub scene: &'a Scene,
    pub branches: Vec<Branch<'a>>,
    /// Whether alike devices differ in some word that the requirement uses.
    pub varies: bool,
    hardware: &'a Hardware,
}

/// The devices of one group that a branch's filters pick.
pub struct Pick<'a> {
    group: &'a Group,
    pub sure: Cow<'a, [u32]>,
    /// Those and the ones that may qualify.
    pub possible: Cow<'a, [u32]>,
}

impl<'a> Trial<'a> {
    pub fn new(tree: &'a Node<'a>, scene: &'a Scene, hardware: &'a Hardware) -> Self {
        let mut varies = false;
        tree.each_condition(&mut |condition| varies |= condition.word.varies);
        let mut branches = vec![Vec::with_capacity(4)];
        split(tree, &mut branches);
        Self { tree, scene, branches, varies, hardware }
    }

    /// The winning devices, or else the verdict's truth.
    pub fn best(&self) -> Result<(&'a Group, Vec<u32>), Truth> {
        let rank = |pick: &Pick<'_>| {
            let first =
                self.scene.order.iter().position(|device| pick.sure.first() == Some(device));
            (first, Reverse(pick.sure.len()))
        };
        let (mut best, mut otherwise) = (None, Truth::False);
        for branch in &self.branches {
            for group in &self.scene.groups {
                let pick = self.pick(branch, group);
                match self.truth(branch, &pick) {
                    Truth::True if best.as_ref().is_none_or(|best| rank(&pick) < rank(best)) => {
                        best = Some(pick)
                    }
                    truth => otherwise = otherwise.max(truth),
                }
            }
        }
        let Pick { group, sure, .. } = best.ok_or(otherwise)?;
        Ok((group, if group.role == Role::Cpu { Vec::new() } else { sure.into_owned() }))
    }

    pub fn pick(&self, branch: &Branch<'_>, group: &'a Group) -> Pick<'a> {
        let members = group.members.as_slice();
        if let Some(&first) = members.first().filter(|_| !self.varies) {
            let truth = filtered(branch, group, first);
            let all_if = |holds| Cow::Borrowed(if holds { members } else { &[] });
            return Pick {
                group,
                sure: all_if(truth == Truth::True),
                possible: all_if(truth != Truth::False),
            };
        }
        let truths: Vec<_> =
            members.iter().map(|&device| (device, filtered(branch, group, device))).collect();
        let at_least = |least| {
            let reached =
                truths.iter().take_while(|(_, truth)| *truth >= least || !self.scene.is_leading);
            reached.filter(|(_, truth)| *truth >= least).map(|(device, _)| *device).collect()
        };
        Pick { group, sure: at_least(Truth::True), possible: at_least(Truth::Unknown) }
    }

    /// Whether the branch holds on the pick's group.
    pub fn truth(&self, branch: &Branch<'_>, pick: &Pick<'_>) -> Truth {
        if pick.possible.is_empty() {
            return Truth::False;
        }
        let exists = if pick.sure.is_empty() { Truth::Unknown } else { pick.group.ceiling };
        tallies(branch).fold(exists, |truth, tally| truth.min(self.tally(tally, pick).1))
    }

    /// The value of `count` or `linked` for a pick that is not empty, and the condition's truth.
    pub fn tally(&self, condition: &Condition<'_>, pick: &Pick<'_>) -> (Range, Truth) {
        let range = if pick.group.role == Role::Cpu {
            Range::between(0, 0)
        } else {
            let mut range = match condition.word.kind {
                Kind::Linked => Range {
                    least: self.hardware.largest_linked(&pick.sure, Truth::True).least,
                    most: self.hardware.largest_linked(&pick.possible, Truth::Unknown).most,
                },
                _ => Range::between(pick.sure.len(), pick.possible.len()),
            };
            // A branch holds only where it picks a device.
            range.least = range.least.max(1);
            range.unbounded_if(pick.group.total.most == u64::MAX)
        };
        (range, condition.check.of_range(range).negated_if(condition.negated))
    }
}

/// Adds a node to every branch, and multiplies them at each `or` that holds a `count` or `linked`.
fn split<'a>(node: &'a Node<'a>, branches: &mut Vec<Branch<'a>>) {
    match node {
        Node::All(all) if all.has_tally => {
            all.operands.iter().for_each(|operand| split(operand, branches))
        }
        Node::Any(any) if any.has_tally => {
            let before = std::mem::take(branches);
            for operand in &any.operands {
                let mut copies = before.clone();
                split(operand, &mut copies);
                branches.append(&mut copies);
            }
        }
        _ => branches.iter_mut().for_each(|branch| branch.push(node)),
    }
}

pub fn tallies<'a>(branch: &Branch<'a>) -> impl Iterator<Item = &'a Condition<'a>> {
    branch.iter().filter_map(|node| match node {
        Node::Condition(condition) if condition.is_tally() => Some(condition),
        _ => None,
    })
}

pub fn filters<'a>(branch: &Branch<'a>) -> impl Iterator<Item = &'a Node<'a>> {
    branch.iter().copied().filter(|node| !node.has_tally())
}

/// Whether one subject passes all of a branch's filters.
pub fn filtered(branch: &Branch<'_>, group: &Group, subject: u32) -> Truth {
    filters(branch).fold(Truth::True, |truth, filter| truth.min(holds(filter, group, subject)))
}

/// The truth of a filter for one subject.
pub fn holds(filter: &Node<'_>, group: &Group, subject: u32) -> Truth {
    let each = |operand| holds(operand, group, subject);
    match filter {
        Node::All(all) => all.operands.iter().map(each).fold(Truth::True, Truth::min),
        Node::Any(any) => any.operands.iter().map(each).fold(Truth::False, Truth::max),
        Node::Condition(condition) => condition_holds(condition, group, subject),
    }
}

pub fn condition_holds(condition: &Condition<'_>, group: &Group, subject: u32) -> Truth {
    let truth = match condition.word.kind {
        Kind::Total => condition.check.of_range(group.total),
        _ => condition.check.of_value(condition.word.value(subject)),
    };
    truth.negated_if(condition.negated)
}
