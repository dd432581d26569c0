//! How MUSA reads `MUSA_VISIBLE_DEVICES`, and how to write it.
//!
//! Its edge cases are undocumented. The runtime mirrors CUDA's, so CUDA's rule is used.

use crate::platform::cuda::visibility::select;
use crate::platform::visibility::{Filter, Visibility};

const VARIABLE: &str = "MUSA_VISIBLE_DEVICES";

pub const VISIBILITY: Visibility = Visibility {
    variables: &[VARIABLE],
    variable_prefixes: &[],
    filters: |_| vec![Filter::new(VARIABLE, select)],
    can_reorder: true,
    only_sets: None,
    masks: |selection| vec![vec![(VARIABLE, selection.positions())]],
};
