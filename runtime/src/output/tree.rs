//! The binomial tree along which ranks talk. Each subtree is a run of consecutive ranks.

use std::io;

use serde::Serialize;
use serde::de::DeserializeOwned;

/// Ordered messages between the ranks of a job whose numbers differ in one bit. A sender may have to
/// wait for its receiver.
pub trait Link {
    fn rank(&self) -> u32;
    fn size(&self) -> u32;
    fn send(&self, to: u32, bytes: &[u8]) -> io::Result<()>;
    fn receive(&self, from: u32) -> io::Result<Vec<u8>>;

    /// `None` for rank 0.
    fn parent(&self) -> Option<u32> {
        let rank = self.rank();
        Some(rank & rank.checked_sub(1)?)
    }

    /// In ascending order, which is also the order of their subtrees.
    fn children(&self) -> Vec<u32> {
        let steps = (0..self.rank().trailing_zeros()).map(|bit| 1 << bit);
        let children = steps.map(|step| self.rank() + step);
        children.take_while(|&child| child < self.size()).collect()
    }

    fn tell(&self, to: u32, message: &impl Serialize) -> io::Result<()> {
        self.send(to, &postcard::to_stdvec(message).map_err(io::Error::other)?)
    }

    /// The largest subtree comes first, as it has the longest way to go.
    fn tell_children(&self, message: &impl Serialize) -> io::Result<()> {
        let mut children = self.children().into_iter().rev();
        children.try_for_each(|child| self.tell(child, message))
    }

    /// Gives the message that the partner swaps for this one.
    fn swap<T: Serialize + DeserializeOwned>(&self, partner: u32, message: &T) -> io::Result<T> {
        if self.rank() < partner {
            self.tell(partner, message)?;
            return self.hear(partner);
        }
        let answer = self.hear(partner)?;
        self.tell(partner, message).map(|()| answer)
    }

    fn hear<T: DeserializeOwned>(&self, from: u32) -> io::Result<T> {
        postcard::from_bytes(&self.receive(from)?).map_err(io::Error::other)
    }
}

/// A job of one rank.
pub struct Alone;

impl Link for Alone {
    fn rank(&self) -> u32 {
        0
    }

    fn size(&self) -> u32 {
        1
    }

    fn send(&self, _: u32, _: &[u8]) -> io::Result<()> {
        Err(io::ErrorKind::NotConnected.into())
    }

    fn receive(&self, _: u32) -> io::Result<Vec<u8>> {
        Err(io::ErrorKind::NotConnected.into())
    }
}
