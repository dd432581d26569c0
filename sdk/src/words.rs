//! The spelling of words.

/// The form in which words are compared: lower case, with `_` for `-`.
pub fn fold(word: &str) -> String {
    word.chars().map(|c| if c == '-' { '_' } else { c.to_ascii_lowercase() }).collect()
}

/// A clause such as ``; did you mean `rocm`?``, or nothing when no known word is close.
pub fn did_you_mean(typed: &str, known: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    // Separators count for nothing, and the letter O for a zero: `H10O` is nearer H100 than H10.
    let shape = |word: &str| fold(word).replace('_', "").replace('o', "0");
    let typed = shape(typed);
    let mut most = (typed.len() / 3).clamp(1, 3);
    let mut nearest = Vec::new();
    for word in known {
        let word = word.as_ref();
        let other = shape(word);
        if other.len().abs_diff(typed.len()) > most {
            continue;
        }
        let distance = strsim::osa_distance(&typed, &other);
        if distance < most {
            most = distance;
            nearest.clear();
        }
        if distance == most && nearest.len() < 3 {
            nearest.push(format!("`{word}`"));
        }
    }
    if nearest.is_empty() {
        String::new()
    } else {
        format!("; did you mean {}?", nearest.join(" or "))
    }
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
