//! Pairs brackets by the tree's rules but keeps no tokens, for passes over the active code of whole files.

use super::tree::LOOKBACK;

/// The brackets that are open, each with a value of the caller's.
#[derive(Default)]
pub struct Brackets<T>(Vec<(u8, T)>);

impl<T: Copy> Brackets<T> {
    /// Takes the next token. `value` goes with it if it opens a bracket. If it closes one, gives that one's value.
    pub fn step(&mut self, token: &[u8], value: T) -> Option<T> {
        let is_angle = |(opener, _): &mut (u8, T)| *opener == b'<';
        match *token {
            [opener @ (b'(' | b'[' | b'{')] => self.0.push((opener, value)),
            [b';'] => while self.0.pop_if(is_angle).is_some() {},
            [b'>'] => return Some(self.0.pop_if(is_angle)?.1),
            [b')'] => return self.close(b'('),
            [b']'] => return self.close(b'['),
            [b'}'] => return self.close(b'{'),
            _ => {}
        }
        None
    }

    /// Takes a `<` that the caller knows to open template arguments.
    pub fn open_angle(&mut self, value: T) {
        self.0.push((b'<', value));
    }

    fn close(&mut self, wanted: u8) -> Option<T> {
        let mut near = self.0.iter().enumerate().rev().take(LOOKBACK);
        let (index, &(opener, value)) = near.find(|(_, (opener, _))| [wanted, b'{'].contains(opener))?;
        (opener == wanted).then(|| self.0.truncate(index))?;
        Some(value)
    }

    /// The innermost first.
    pub fn values(&self) -> impl Iterator<Item = T> {
        self.0.iter().rev().map(|&(_, value)| value)
    }
}
