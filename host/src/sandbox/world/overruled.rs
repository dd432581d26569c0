//! Finds where one policy would overrule another.

use super::World;
use crate::sandbox::answers::{Descriptions, Vocabulary};

impl World {
    /// The first word in which a policy's answer would overrule a protected policy: one that the
    /// protected policy declared, or gave a value for one of the same subjects.
    ///
    /// `protection` gets an earlier policy's position, and gives something if it is protected. That
    /// comes back beside the word.
    pub fn first_overruled<'w, T>(
        &self,
        Vocabulary(declarations): &'w Vocabulary,
        Descriptions(descriptions): &'w Descriptions,
        protection: impl Fn(usize) -> Option<T>,
    ) -> Option<(&'w str, T)> {
        let declared = declarations.iter().flat_map(|declaration| &declaration.words);
        let mut claims: Vec<(&str, &[u32])> = declared.map(|word| (&**word, &[][..])).collect();
        for description in descriptions {
            for (word, _) in &description.values {
                claims.push((word, &description.subjects));
            }
        }
        for (word, subjects) in claims {
            let Some((column, declaration)) = self.column(word) else { continue };
            if let Some(protected) = protection(declaration.policy) {
                return Some((word, protected));
            }
            for given in &column.given {
                if let Some(earlier) = self.descriptions.get(given.description)
                    && let Some(protected) = protection(earlier.policy)
                    && subjects
                        .iter()
                        .any(|subject| earlier.subjects.binary_search(subject).is_ok())
                {
                    return Some((word, protected));
                }
            }
        }
        None
    }
}
