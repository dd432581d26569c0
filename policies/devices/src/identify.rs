//! From what is known of a device (a name, a PCI id, an architecture) to the boards that it may be.

mod ascend;
mod cut;
mod device;
mod figures;
mod instance;
mod joined;
mod model;
mod name;
mod pci;
mod spelling;
mod virtual_gpu;

use hwpolicy_catalogue::{Board, Form, InstanceType, Support, Vendor};

use crate::catalogue::agreed;
use crate::target::Target;
pub use device::{IDENTIFYING_KEYS, probed_partition};

/// What a name or a device turned out to be. Anything that is not certain is left out.
#[derive(Clone, Default)]
pub struct Identity<'c> {
    pub vendor: Option<&'c Vendor>,
    /// The boards that it may be. They are of one model, or else the model is unknown.
    boards: Vec<&'static Board>,
    /// The architecture, where something other than the model settles it.
    target: Option<Target>,
    /// The chip's own architecture, where the runtime was told to take it for `target`.
    silicon: Option<Target>,
    /// A MIG profile or AMD partition mode.
    pub partition: Option<String>,
    /// A virtual GPU's profile, such as `24q`.
    pub virtual_profile: Option<String>,
    /// A size in the name that no board has, or `embedded`. The catalogue's figures then do not apply.
    pub unlisted_variant: Option<String>,
    /// The last size in the name, such as `80gb`.
    pub named_size: Option<String>,
    /// The form that the name gives, for a board that the catalogue does not know.
    named_form: Option<Form>,
    /// The cloud's kind of machine that the name stands for.
    pub instance: Option<&'static InstanceType>,
    /// The words of the name that have a digit, and were given no meaning.
    pub unread: Vec<String>,
    /// Whether the model rests on evidence that tuning keys do not go by. See `keyed.toml`.
    has_unkeyed_evidence: bool,
}

impl<'c> Identity<'c> {
    fn of_vendor(vendor: &'c Vendor) -> Self {
        Self { vendor: Some(vendor), ..Self::default() }
    }

    /// Takes a bare `H100` for the board that people mean by it.
    pub fn assume_usual(mut self) -> Self {
        self.prefer(|board| board.is_usual);
        self
    }

    pub fn model(&self) -> Option<&'static str> {
        self.agreed(|board| Some(board.model))
    }

    /// The model, if tuning keys go by it.
    pub fn keyed_model(&self) -> Option<&'static str> {
        let is_keyed = !self.has_unkeyed_evidence && self.boards.iter().all(|board| board.is_keyed);
        if is_keyed { self.model() } else { None }
    }

    /// The architecture that carries its features. `HSA_OVERRIDE_GFX_VERSION` changes the code that
    /// the runtime loads, but gives the chip nothing that it lacks.
    pub fn hardware_arch(&self) -> Option<&str> {
        match &self.silicon {
            Some(silicon) => Some(&silicon.name),
            None => self.arch(),
        }
    }

    /// The architecture that it runs code for, which some vendors' runtimes never report.
    pub fn arch(&self) -> Option<&str> {
        match &self.target {
            Some(target) => Some(&target.name),
            None => self.agreed(|board| board.arch),
        }
    }

    /// The architecture, if it is one that a runtime reports.
    pub fn public_arch(&self) -> Option<&str> {
        let is_reported = self.target.is_some() || self.vendor.is_some_and(Vendor::reports_archs);
        if is_reported { self.arch() } else { None }
    }

    /// Whether they have the same words for their model, architecture and features.
    pub fn is_same_kind(&self, other: &Self) -> bool {
        self.vendor.map(|vendor| vendor.platform) == other.vendor.map(|vendor| vendor.platform)
            && self.hardware_arch() == other.hardware_arch()
            && self.public_arch() == other.public_arch()
            && self.model() == other.model()
            && self.has_xnack() == other.has_xnack()
            && self.features() == other.features()
    }

    /// Whether the name is an architecture's, and no product's.
    pub fn is_bare_arch(&self, name: &str) -> bool {
        match self.vendor {
            Some(vendor) => Target::parse(vendor, name).is_some(),
            None => false,
        }
    }

    /// The silicon's revision, where the architecture was written with one.
    pub fn revision(&self) -> Option<u32> {
        self.target.as_ref()?.revision
    }

    /// Whether the architecture was written with `:xnack+`.
    pub fn has_xnack(&self) -> bool {
        self.target.as_ref().is_some_and(|target| target.xnack)
    }

    /// The board's features that differ from its architecture's.
    pub fn features(&self) -> &'static [(&'static str, Support)] {
        self.agreed(|board| Some(board.extras.features)).unwrap_or_default()
    }

    pub fn form(&self) -> Option<Form> {
        if let (Some(vendor), Some(name)) = (self.vendor, self.hardware_arch())
            && self.boards.is_empty()
            && vendor.arch(name).is_some_and(|arch| arch.is_integrated)
        {
            return Some(Form::Integrated);
        }
        self.agreed(|board| board.form).or(self.named_form)
    }

    /// Whether it has this form. `None` if that is unknown, or its possible boards differ in it.
    pub fn has_form(&self, wanted: Form) -> Option<bool> {
        match self.form() {
            Some(form) => Some(form == wanted),
            None => self.agreed(|board| Some(board.form? == wanted)),
        }
    }

    /// The words of the variant that all its possible boards share, such as `sxm` and `80gb`.
    pub fn variant(&self) -> Vec<&'static str> {
        let Some((first, others)) = self.boards.split_first() else { return Vec::new() };
        let mut shared = first.variant.to_vec();
        for board in others {
            shared.retain(|word| board.variant.contains(word));
        }
        shared
    }

    fn agreed<T: PartialEq>(&self, read: impl Fn(&'static Board) -> Option<T>) -> Option<T> {
        agreed(self.boards.iter().copied(), read)
    }

    /// Keeps only those of its model's boards that fit, if any does. Returns whether any did.
    fn prefer(&mut self, fits: impl Fn(&Board) -> bool) -> bool {
        if self.model().is_none() || !self.boards.iter().any(|board| fits(board)) {
            return false;
        }
        self.boards.retain(|board| fits(board));
        true
    }
}

/// The form that a word of a name, or the fact `form_factor`, stands for.
fn form_named(word: &str) -> Option<Form> {
    match word {
        "sxm" => Some(Form::Sxm),
        "pcie" => Some(Form::Pcie),
        "oam" => Some(Form::Module),
        _ => None,
    }
}
