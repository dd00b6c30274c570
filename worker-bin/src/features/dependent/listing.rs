//! Lists all that could follow a dependent object or qualifier.

use rustc_hash::FxHashSet;

use super::Resolver;
use super::classes::{Bound, Shape};
use crate::clang::Cursor;

impl<'u> Resolver<'u> {
    /// The members, inherited ones too, of the class in which `object.name` or `Class<T>::name` looks for its name.
    pub fn beside(&mut self, access: Cursor<'u>) -> Vec<Cursor<'u>> {
        self.begin();
        let mut owners = Vec::from_iter(self.owner_of(access).map(|(_, owner, _)| owner));
        let (mut found, mut hidden) = (Vec::new(), FxHashSet::default());
        while let Some(owner) = owners.pop() {
            let Some(Shape::Class(class, bindings)) = self.evaluate(&owner).map(|it| it.shape) else {
                continue;
            };
            let Some((_, members)) = self.members_in(class) else { continue };
            let visible = members.by_name.iter().filter(|(name, _)| hidden.insert((*name).clone()));
            found.extend(visible.flat_map(|(_, declarations)| declarations));
            owners.extend(
                members.bases.iter().map(|base| Bound { written: base.clone(), bindings: bindings.clone() }),
            );
        }
        found.retain(|it: &Cursor| !it.kind().is_template_parameter());
        found
    }
}
