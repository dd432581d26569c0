//! Ascend chip names, which map to a series by their shape.

/// What the name of an Ascend chip says.
pub enum Chip {
    /// The chip belongs to this series, which is its model id.
    OfSeries(&'static str),
    /// The name is used for more than one series.
    Ambiguous,
}

/// Reads a name without separators, such as `910b3`. Returns `None` if it names no Ascend chip.
pub fn chip(name: &str) -> Option<Chip> {
    let (number, rest) = name.split_at_checked(3)?;
    let series = match number {
        "310" if rest.starts_with('p') => "310p",
        "310" if rest.starts_with('b') => "310b",
        "910" if starts_with_any(rest, &["b1", "b2", "b3", "b4"]) => "910b",
        "910" if starts_with_any(rest, &["93", "c"]) => "910c",
        "910" if starts_with_any(rest, &["a", "prob", "proa", "premiuma"]) => "910a",
        "950" if rest.is_empty() || starts_with_any(rest, &["dt", "pr"]) => "950",
        // A plain 910B is first-generation hardware to the runtime and an A2 to people. A plain 910
        // is the old series' name, and also what an A3 reports.
        "310" | "910" => return Some(Chip::Ambiguous),
        _ => return None,
    };
    Some(Chip::OfSeries(series))
}

fn starts_with_any(text: &str, prefixes: &[&str]) -> bool {
    prefixes.iter().any(|prefix| text.starts_with(prefix))
}

/// How many words of a name belong to its chip. `910_9382` and `910B4-1` are two words each.
pub fn length(words: &[&str]) -> usize {
    match words {
        ["910b4", "1", ..] => 2,
        [_, second, ..] if second.len() == 4 || second.starts_with(['b', 'p']) => 2,
        _ => 1,
    }
}
