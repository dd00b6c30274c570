//! Lets idle units stop holding their precompiled headers in memory.
//!
//! A parse touches nearly every page of the image, and a later query only a few. The pages stay in the system's file
//! cache for as long as there is room, and come back as they are read.

use super::Unit;
use crate::os;

impl Unit {
    /// It does nothing for an image that the process also maps for anything but these units.
    pub fn return_mapped_pages(units: &[&Unit]) {
        for image in units.iter().filter_map(|unit| unit.precompiled.as_ref()) {
            let users = units.iter().filter(|unit| unit.precompiled.as_ref() == Some(image)).count();
            let mappings = os::mappings_of(image);
            if mappings.len() == users {
                // SAFETY: each unit maps its image once, so these are theirs, and last while the units are borrowed.
                mappings.into_iter().for_each(|addresses| unsafe { os::return_pages(addresses) });
            }
        }
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;
    use crate::features::targets;
    use crate::fixture::Fixture;

    /// In KiB.
    fn resident(unit: &Unit) -> u64 {
        let all = std::fs::read_to_string("/proc/self/smaps").unwrap();
        let entries = all.split(unit.precompiled.as_ref().unwrap().to_str().unwrap()).skip(1);
        let size = |entry: &str| entry.split_once("Rss:")?.1.split_whitespace().next()?.parse::<u64>().ok();
        entries.filter_map(size).sum()
    }

    #[test]
    fn a_unit_answers_after_its_pages_were_given_back() {
        let fixture = Fixture::new("#include <string>\nint f(std::string a) { return a.si$0ze(); }");
        let (file, other) = (fixture.parse(), fixture.parse());
        Unit::return_mapped_pages(&[&file.unit]);
        assert!(resident(&file.unit) > 0);
        Unit::return_mapped_pages(&[&file.unit, &other.unit]);
        assert_eq!(resident(&file.unit), 0);
        let meaning = targets::meaning(&file, fixture.main().carets[0]).unwrap();
        assert_eq!(meaning.declarations[0].spelling(), "size");
    }
}
