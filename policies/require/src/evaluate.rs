//! Judges a requirement against each group of alike devices.
//!
//! There are two sorts of condition. A *filter*, such as `cc >= 9.0`, is about one device. A *count
//! condition*, on `count` or `linked`, is about the set of devices that pass the filters and-ed with
//! it. So `(H100 and count >= 2) or count >= 8` counts two different sets, and is split into two
//! *branches*. The requirement is met if some branch holds on some group.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::cmp::Reverse;

use crate::hardware::Hardware;
use crate::lexicon::Kind;
use crate::syntax::{Condition, Node, Requirement};
use crate::truth::{Bounds, Truth};
use crate::view::{DeviceGroup, GroupKind, View};

/// One requirement on one view of the machine.
pub struct Evaluation<'a> {
    pub requirement: &'a Requirement<'a>,
    pub view: &'a View,
    pub branches: Vec<Branch<'a>>,
    pub hardware: &'a Hardware,
    /// Whether the members of a group may fare differently. If not, the first one speaks for all.
    pub varies: bool,
}

pub enum Conclusion<'a> {
    /// Some branch is true. `devices` is empty if the group is the CPU.
    Met {
        group: &'a DeviceGroup,
        devices: Vec<u32>,
    },
    /// Every branch is false on every group.
    Unmet,
    Unknown,
}

/// The members of one group that pass a branch's filters.
pub struct Matches<'a> {
    group: &'a DeviceGroup,
    /// Those that are known to pass.
    pub certain: Cow<'a, [u32]>,
    /// Those that are not known to fail, which includes the certain ones.
    pub possible: Cow<'a, [u32]>,
    /// The value of `linked`, once some condition has asked for it.
    linked: OnceCell<Bounds>,
}

impl<'a> Matches<'a> {
    fn new(group: &'a DeviceGroup, certain: Cow<'a, [u32]>, possible: Cow<'a, [u32]>) -> Self {
        Self { group, certain, possible, linked: OnceCell::new() }
    }
}

impl<'a> Evaluation<'a> {
    pub fn new(requirement: &'a Requirement<'a>, view: &'a View, hardware: &'a Hardware) -> Self {
        let mut branches = vec![Branch { nodes: Vec::with_capacity(4) }];
        add_to_branches(&requirement.tree, &mut branches);
        let varies = requirement.varies || !view.broken.is_empty();
        Self { requirement, view, branches, hardware, varies }
    }

    pub fn conclude(&self) -> Conclusion<'a> {
        let mut best: Option<Matches<'a>> = None;
        let mut is_any_unknown = false;
        for branch in &self.branches {
            for group in &self.view.groups {
                let matches = self.matches(branch, group);
                match (self.branch_holds(branch, &matches), &best) {
                    (Truth::True, Some(earlier)) if self.rank(earlier) <= self.rank(&matches) => {}
                    (Truth::True, _) => best = Some(matches),
                    (Truth::Unknown, _) => is_any_unknown = true,
                    (Truth::False, _) => {}
                }
            }
        }
        match best {
            Some(Matches { group, .. }) if group.kind == GroupKind::Cpu => {
                Conclusion::Met { group, devices: Vec::new() }
            }
            Some(Matches { group, certain, .. }) => {
                Conclusion::Met { group, devices: certain.into_owned() }
            }
            None if is_any_unknown => Conclusion::Unknown,
            None => Conclusion::Unmet,
        }
    }

    /// The lowest rank wins: the set with the earliest visible device, and then the larger set.
    fn rank(&self, matches: &Matches<'_>) -> (Option<usize>, Reverse<usize>) {
        let first = matches.certain.first();
        let position = self.view.order.iter().position(|device| Some(device) == first);
        (position, Reverse(matches.certain.len()))
    }

    pub fn matches(&self, branch: &Branch<'_>, group: &'a DeviceGroup) -> Matches<'a> {
        let members = group.members.as_slice();
        if !self.varies
            && let Some(&first) = members.first()
        {
            let truth = branch.filters_hold(group, first);
            let certain = if truth == Truth::True { members } else { &[] };
            let possible = if truth == Truth::False { &[] } else { members };
            return Matches::new(group, certain.into(), possible.into());
        }

        let mut certain = Vec::new();
        let mut possible = Vec::new();
        // A leading test gets no further than the first device that does not suit it.
        let mut is_surely_reached = true;
        for &device in members {
            let mut truth = branch.filters_hold(group, device);
            if self.hardware.is_broken(device) {
                truth = truth.and(Truth::Unknown);
            }
            if self.view.is_leading {
                match truth {
                    Truth::False => break,
                    Truth::Unknown => is_surely_reached = false,
                    Truth::True => {}
                }
            }
            if truth == Truth::True && is_surely_reached {
                certain.push(device);
            }
            if truth != Truth::False {
                possible.push(device);
            }
        }
        Matches::new(group, certain.into(), possible.into())
    }

    /// Whether the branch has at least one match, and its count conditions hold for the matches.
    pub fn branch_holds(&self, branch: &Branch<'_>, matches: &Matches<'_>) -> Truth {
        if matches.possible.is_empty() {
            return Truth::False;
        }
        let mut truth = matches.group.best_possible;
        if matches.certain.is_empty() {
            truth = Truth::Unknown;
        }
        for condition in branch.count_conditions() {
            truth = truth.and(condition.holds_for_count(self.count(condition, matches)));
        }
        truth
    }

    /// The value of a condition's word, `count` or `linked`, supposing that some device matches.
    pub fn count(&self, condition: &Condition<'_>, matches: &Matches<'_>) -> Bounds {
        if matches.group.kind == GroupKind::Cpu {
            return Bounds::exactly(0);
        }
        let mut bounds = if condition.word.kind == Kind::Linked {
            *matches.linked.get_or_init(|| Bounds {
                least: self.hardware.largest_linked(&matches.certain, Truth::True).least,
                most: self.hardware.largest_linked(&matches.possible, Truth::Unknown).most,
            })
        } else {
            Bounds::between(matches.certain.len(), matches.possible.len())
        };
        bounds.least = bounds.least.max(1);
        // A fault of the platform may hide any number of further devices.
        bounds.unbounded_if(matches.group.total.is_unbounded())
    }
}

/// Nodes that are and-ed. Each is a count condition, or a filter with no count condition inside it.
#[derive(Clone, Default)]
pub struct Branch<'a> {
    nodes: Vec<&'a Node<'a>>,
}

impl<'a> Branch<'a> {
    pub fn count_conditions(&self) -> impl Iterator<Item = &'a Condition<'a>> {
        self.nodes.iter().filter_map(|node| match node {
            Node::Condition(condition) if condition.is_count() => Some(&**condition),
            _ => None,
        })
    }

    pub fn filters(&self) -> impl Iterator<Item = &'a Node<'a>> {
        self.nodes.iter().copied().filter(|node| !node.has_count())
    }

    /// Whether one subject passes all the filters.
    pub fn filters_hold(&self, group: &DeviceGroup, subject: u32) -> Truth {
        let mut truth = Truth::True;
        for filter in self.filters() {
            truth = truth.and(filter_holds(filter, group, subject));
            if truth == Truth::False {
                break;
            }
        }
        truth
    }
}

/// And-s a node to every branch. An `or` with a count condition inside multiplies the branches:
/// each of its operands gets a copy of them.
fn add_to_branches<'a>(node: &'a Node<'a>, branches: &mut Vec<Branch<'a>>) {
    match node {
        Node::All(all) if all.has_count => {
            for operand in &all.operands {
                add_to_branches(operand, branches);
            }
        }
        Node::Any(any) if any.has_count => {
            let before = std::mem::take(branches);
            for operand in &any.operands {
                let mut copies = before.clone();
                add_to_branches(operand, &mut copies);
                branches.append(&mut copies);
            }
        }
        _ => {
            for branch in branches {
                branch.nodes.push(node);
            }
        }
    }
}

/// The truth of a filter for one subject.
pub fn filter_holds(filter: &Node<'_>, group: &DeviceGroup, subject: u32) -> Truth {
    match filter {
        Node::All(all) => {
            let mut truth = Truth::True;
            for operand in &all.operands {
                truth = truth.and(filter_holds(operand, group, subject));
            }
            truth
        }
        Node::Any(any) => {
            let mut truth = Truth::False;
            for operand in &any.operands {
                truth = truth.or(filter_holds(operand, group, subject));
            }
            truth
        }
        Node::Condition(condition) => condition_holds(condition, group, subject),
    }
}

/// The truth of a condition other than a count condition, for one subject.
pub fn condition_holds(condition: &Condition<'_>, group: &DeviceGroup, subject: u32) -> Truth {
    if condition.word.kind == Kind::Total {
        return condition.holds_for_count(group.total);
    }
    match condition.word.range(subject) {
        Some(range) => condition.holds_within(range),
        None => condition.holds_for(condition.word.value(subject)),
    }
}
