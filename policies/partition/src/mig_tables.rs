//! Each model's MIG profiles, from `nvidia-smi mig -lgip` and `-lgipp`.

/// A profile's size and places, which are the same on every GPU with as many slices.
pub struct Shape {
    /// The number that `nvidia-smi mig -cgi` takes.
    pub id: u32,
    /// Compute slices: the 3 of `3g.40gb`.
    pub slices: u32,
    /// Memory slices.
    pub size: u32,
    /// The memory slices at which it may start.
    pub starts: &'static [u32],
    /// Its place in a board's `gigabytes` and `sms`.
    pub column: usize,
    /// Whether it takes all the media engines, which only one instance can.
    pub has_media: bool,
}

#[rustfmt::skip]
const SEVEN_SLICES: &[Shape] = &[
    Shape { id: 19, slices: 1, size: 1, column: 0, has_media: false, starts: &[0, 1, 2, 3, 4, 5, 6] },
    Shape { id: 20, slices: 1, size: 1, column: 0, has_media: true,  starts: &[0, 1, 2, 3, 4, 5, 6] },
    Shape { id: 15, slices: 1, size: 2, column: 1, has_media: false, starts: &[0, 2, 4, 6] },
    Shape { id: 14, slices: 2, size: 2, column: 2, has_media: false, starts: &[0, 2, 4] },
    Shape { id: 9,  slices: 3, size: 4, column: 3, has_media: false, starts: &[0, 4] },
    Shape { id: 5,  slices: 4, size: 4, column: 4, has_media: false, starts: &[0] },
    Shape { id: 0,  slices: 7, size: 8, column: 5, has_media: false, starts: &[0] },
];

#[rustfmt::skip]
const FOUR_SLICES: &[Shape] = &[
    Shape { id: 14, slices: 1, size: 1, column: 0, has_media: false, starts: &[0, 1, 2, 3] },
    Shape { id: 21, slices: 1, size: 1, column: 0, has_media: true,  starts: &[0, 1, 2, 3] },
    Shape { id: 5,  slices: 2, size: 2, column: 1, has_media: false, starts: &[0, 2] },
    Shape { id: 6,  slices: 2, size: 2, column: 1, has_media: true,  starts: &[0, 2] },
    Shape { id: 0,  slices: 4, size: 4, column: 2, has_media: false, starts: &[0] },
];

pub struct Board {
    pub models: &'static [&'static str],
    /// The whole GPU's memory. With `units`, it tells a model's boards apart.
    pub memory_mib: u64,
    pub units: u32,
    /// Smallest first.
    pub shapes: &'static [Shape],
    /// The size in each profile's name: the 40 of `3g.40gb`.
    gigabytes: &'static [u32],
    /// The SMs of each profile, or 0 if that is unconfirmed.
    sms: &'static [u32],
}

pub const BOARDS: &[Board] = &[
    Board {
        models: &["a30"],
        memory_mib: 24576,
        units: 56,
        shapes: FOUR_SLICES,
        gigabytes: &[6, 12, 24],
        sms: &[14, 28, 56],
    },
    Board {
        models: &["a100"],
        memory_mib: 40960,
        units: 108,
        shapes: SEVEN_SLICES,
        gigabytes: &[5, 10, 10, 20, 20, 40],
        sms: &[14, 14, 28, 42, 56, 98],
    },
    Board {
        models: &["a100", "a800"],
        memory_mib: 81920,
        units: 108,
        shapes: SEVEN_SLICES,
        gigabytes: &[10, 20, 20, 40, 40, 80],
        sms: &[14, 14, 28, 42, 56, 98],
    },
    Board {
        models: &["h100", "h800"],
        memory_mib: 81559,
        units: 132,
        shapes: SEVEN_SLICES,
        gigabytes: &[10, 20, 20, 40, 40, 80],
        sms: &[16, 26, 32, 60, 64, 132],
    },
    Board {
        models: &["h100", "h800"],
        memory_mib: 81559,
        units: 114,
        shapes: SEVEN_SLICES,
        gigabytes: &[10, 20, 20, 40, 40, 80],
        sms: &[14, 14, 30, 46, 62, 114],
    },
    Board {
        models: &["h100"],
        memory_mib: 95830,
        units: 132,
        shapes: SEVEN_SLICES,
        gigabytes: &[12, 24, 24, 47, 47, 94],
        sms: &[0, 0, 0, 0, 0, 0],
    },
    Board {
        models: &["h200"],
        memory_mib: 143_771,
        units: 132,
        shapes: SEVEN_SLICES,
        gigabytes: &[18, 35, 35, 71, 71, 141],
        sms: &[16, 26, 32, 60, 64, 132],
    },
    Board {
        models: &["b200"],
        memory_mib: 183_359,
        units: 148,
        shapes: SEVEN_SLICES,
        gigabytes: &[23, 45, 45, 90, 90, 180],
        sms: &[18, 30, 36, 0, 0, 0],
    },
];

impl Board {
    /// The name of a profile, such as `1g.10gb+me`.
    pub fn name(&self, shape: &Shape) -> String {
        let gigabytes = self.gigabytes.get(shape.column).unwrap_or(&0);
        let media = if shape.has_media { "+me" } else { "" };
        format!("{}g.{gigabytes}gb{media}", shape.slices)
    }

    pub fn names(&self) -> Vec<String> {
        self.shapes.iter().map(|shape| self.name(shape)).collect()
    }

    /// The shape of the profile that a user named.
    pub fn shape(&self, name: &str) -> Option<&'static Shape> {
        self.shapes.iter().find(|shape| self.name(shape).eq_ignore_ascii_case(name.trim()))
    }

    pub fn sms(&self, shape: &Shape) -> Option<u32> {
        match self.sms.get(shape.column) {
            None | Some(0) => None,
            Some(&sms) => Some(sms),
        }
    }

    pub fn memory_slices(&self) -> u32 {
        self.shapes.last().map_or(0, |whole| whole.size)
    }
}
