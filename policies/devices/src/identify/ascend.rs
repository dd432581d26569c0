//! Ascend chip names, which map to a series by their shape.

/// The series of a chip name without separators, such as `910b3`. `Some(None)` is a chip name that
/// settles no series, and `None` is no chip name.
pub fn series(chip: &str) -> Option<Option<&'static str>> {
    let (number, rest) = chip.split_at_checked(3)?;
    let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| rest.starts_with(prefix));
    Some(match number {
        "310" if starts(&["p"]) => Some("310p"),
        "310" if starts(&["b"]) => Some("310b"),
        "910" if starts(&["b1", "b2", "b3", "b4"]) => Some("910b"),
        "910" if starts(&["93", "c"]) => Some("910c"),
        "910" if starts(&["a", "prob", "proa", "premiuma"]) => Some("910a"),
        "950" if rest.is_empty() || starts(&["dt", "pr"]) => Some("950"),
        // A plain 910B is first-generation hardware to the runtime and an A2 to people. A plain 910
        // is the old series' name, and also what an A3 reports.
        "310" | "910" => None,
        _ => return None,
    })
}
