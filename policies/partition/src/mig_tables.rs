//! Each model's MIG profiles, from `nvidia-smi mig -lgip` and `-lgipp`.

/// What a profile is on every GPU of one geometry.
pub struct Shape {
    pub id: u32,
    /// Compute slices: the 3 of `3g.40gb`.
    pub slices: u32,
    /// Memory slices, and the ones at which it may start.
    pub size: u32,
    pub starts: &'static [u32],
    /// Which of a board's figures it has.
    pub column: usize,
    /// Whether it takes all the media engines, which only one instance can.
    pub has_media: bool,
}

const fn shape(id: u32, slices: u32, size: u32, starts: &'static [u32], column: usize) -> Shape {
    Shape { id, slices, size, starts, column, has_media: false }
}

const SEVEN: &[Shape] = &[
    shape(19, 1, 1, &[0, 1, 2, 3, 4, 5, 6], 0),
    Shape { has_media: true, ..shape(20, 1, 1, &[0, 1, 2, 3, 4, 5, 6], 0) },
    shape(15, 1, 2, &[0, 2, 4, 6], 1),
    shape(14, 2, 2, &[0, 2, 4], 2),
    shape(9, 3, 4, &[0, 4], 3),
    shape(5, 4, 4, &[0], 4),
    shape(0, 7, 8, &[0], 5),
];

const FOUR: &[Shape] = &[
    shape(14, 1, 1, &[0, 1, 2, 3], 0),
    Shape { has_media: true, ..shape(21, 1, 1, &[0, 1, 2, 3], 0) },
    shape(5, 2, 2, &[0, 2], 1),
    Shape { has_media: true, ..shape(6, 2, 2, &[0, 2], 1) },
    shape(0, 4, 4, &[0], 2),
];

pub struct Board {
    pub models: &'static [&'static str],
    /// The whole GPU's, which tell a model's boards apart.
    pub memory_mib: u64,
    pub units: u32,
    /// Smallest first.
    pub shapes: &'static [Shape],
    /// For each column, the GB in the profile's name and its SMs (0 is unconfirmed).
    pub figures: &'static [(u32, u32)],
}

const fn board(
    models: &'static [&'static str],
    memory_mib: u64,
    units: u32,
    shapes: &'static [Shape],
    figures: &'static [(u32, u32)],
) -> Board {
    Board { models, memory_mib, units, shapes, figures }
}

#[rustfmt::skip]
pub const BOARDS: &[Board] = &[
    board(&["a30"], 24576, 56, FOUR, &[(6, 14), (12, 28), (24, 56)]),
    board(&["a100"], 40960, 108, SEVEN, &[(5, 14), (10, 14), (10, 28), (20, 42), (20, 56), (40, 98)]),
    board(&["a100", "a800"], 81920, 108, SEVEN, &[(10, 14), (20, 14), (20, 28), (40, 42), (40, 56), (80, 98)]),
    board(&["h100", "h800"], 81559, 132, SEVEN, &[(10, 16), (20, 26), (20, 32), (40, 60), (40, 64), (80, 132)]),
    board(&["h100", "h800"], 81559, 114, SEVEN, &[(10, 14), (20, 14), (20, 30), (40, 46), (40, 62), (80, 114)]),
    board(&["h100"], 95830, 132, SEVEN, &[(12, 0), (24, 0), (24, 0), (47, 0), (47, 0), (94, 0)]),
    board(&["h200"], 143_771, 132, SEVEN, &[(18, 16), (35, 26), (35, 32), (71, 60), (71, 64), (141, 132)]),
    board(&["b200"], 183_359, 148, SEVEN, &[(23, 18), (45, 30), (45, 36), (90, 0), (90, 0), (180, 0)]),
];

impl Board {
    pub fn name(&self, shape: &Shape) -> String {
        let gigabytes = self.figures.get(shape.column).map_or(0, |(gigabytes, _)| *gigabytes);
        format!("{}g.{gigabytes}gb{}", shape.slices, if shape.has_media { "+me" } else { "" })
    }

    pub fn names(&self) -> Vec<String> {
        self.shapes.iter().map(|shape| self.name(shape)).collect()
    }

    pub fn sms(&self, shape: &Shape) -> Option<u32> {
        self.figures.get(shape.column).map(|(_, sms)| *sms).filter(|&sms| sms > 0)
    }

    pub fn memory_slices(&self) -> u32 {
        self.shapes.last().map_or(0, |whole| whole.size)
    }
}
