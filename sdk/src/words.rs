//! The spelling of words.

/// A hint names at most this many words.
const MAX_SUGGESTIONS: usize = 3;

/// The form in which words are compared: lower case, with `_` for `-`.
///
/// ```
/// assert_eq!(hwpolicy_sdk::fold("RTX-4090"), "rtx_4090");
/// ```
pub fn fold(word: &str) -> String {
    word.chars().map(|c| if c == '-' { '_' } else { c.to_ascii_lowercase() }).collect()
}

/// A hint to end a message with. It names the known words nearest to the one that was typed, and is
/// empty if none is close.
///
/// ```
/// let hint = hwpolicy_sdk::did_you_mean("rcom", ["cuda", "rocm"]);
/// assert_eq!(hint, "; did you mean `rocm`?");
/// ```
pub fn did_you_mean(typed: &str, known: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let typed = loose_spelling(typed);
    // It starts as the most edits that still count as a slip, and shrinks as nearer words are found.
    let mut best_distance = (typed.len() / 3).clamp(1, 3);
    let mut nearest = Vec::new();
    for word in known {
        let word = word.as_ref();
        let candidate = loose_spelling(word);
        if candidate.len().abs_diff(typed.len()) > best_distance {
            continue;
        }
        let distance = strsim::osa_distance(&typed, &candidate);
        if distance < best_distance {
            best_distance = distance;
            nearest.clear();
        }
        if distance == best_distance && nearest.len() < MAX_SUGGESTIONS {
            nearest.push(format!("`{word}`"));
        }
    }
    if nearest.is_empty() {
        String::new()
    } else {
        format!("; did you mean {}?", nearest.join(" or "))
    }
}

/// Drops separators, and takes the letter O for a zero, so that `H10O` is nearer H100 than H10.
fn loose_spelling(word: &str) -> String {
    fold(word).replace('_', "").replace('o', "0")
}

#[cfg(test)]
mod tests {
    use super::did_you_mean;

    #[test]
    fn suggests_only_the_nearest_words() {
        let known = ["A10", "A100", "H100", "rtx-4090", "rocm"];
        assert_eq!(did_you_mean("H10O", known), "; did you mean `H100`?");
        assert_eq!(did_you_mean("RTX4090", known), "; did you mean `rtx-4090`?");
        assert_eq!(did_you_mean("tpu", known), "");
    }
}
